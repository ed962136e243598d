//! Installs what the machine lacks, saying what first.

use crate::shell::{Result, has, output, run};
use std::path::Path;
use std::process::Command;

/// Each is a Debian package, and a program or a library that shows that it is there.
type Needs = &'static [(&'static str, &'static str)];

pub const BUILD: Needs =
    &[("build-essential", "cc"), ("pkg-config", "pkg-config"), ("libasound2-dev", "libasound.so")];
/// The window loads these when it opens.
pub const DESKTOP: Needs = &[
    ("libx11-xcb1", "libX11-xcb.so.1"),
    ("libxcursor1", "libXcursor.so.1"),
    ("libxi6", "libXi.so.6"),
    ("libxkbcommon-x11-0", "libxkbcommon-x11.so.0"),
];
/// For the C in `fetch`'s TLS library.
pub const APPS: Needs = &[("clang", "clang")];
/// For fetching the game's C compiler.
pub const GAME: Needs = &[("python3-pip", "pip3"), ("unzip", "unzip")];
pub const DIST: Needs = &[("dpkg-dev", "dpkg-shlibdeps"), ("xz-utils", "xz")];
pub const TESTS: Needs = &[
    ("bind9", "named"),
    ("bind9-utils", "dnssec-signzone"),
    ("bind9-dnsutils", "delv"),
    ("unbound", "unbound"),
    ("dnsmasq-base", "dnsmasq"),
    ("iproute2", "ip"),
    ("strace", "strace"),
    ("nginx-light", "nginx"),
    ("xvfb", "Xvfb"),
    ("xdotool", "xdotool"),
    ("qemu-system-x86", "qemu-system-x86_64"),
    ("xz-utils", "xz"),
    ("zstd", "zstd"),
    ("npm", "npm"),
];
/// The rest of a desktop.
pub const WINDOW_TESTS: Needs = &[
    ("weston", "weston"),
    ("xclip", "xclip"),
    ("zenity", "zenity"),
    ("x11-xkb-utils", "setxkbmap"),
    ("dbus-daemon", "dbus-daemon"),
    ("at-spi2-core", "/usr/libexec/at-spi-bus-launcher"),
    ("pulseaudio", "pulseaudio"),
    ("pulseaudio-utils", "parec"),
    ("libasound2-plugins", "alsa-lib/libasound_module_pcm_pulse.so"),
    ("locales", "/usr/share/i18n/locales/ko_KR"),
    ("uim-xim", "uim-xim"),
    ("uim-byeoru", "/usr/share/uim/byeoru.scm"),
    ("xdg-utils", "xdg-open"),
    ("desktop-file-utils", "desktop-file-validate"),
    ("lintian", "lintian"),
];
pub const BENCH: Needs = &[
    ("b3sum", "b3sum"),
    ("casync", "casync"),
    ("slirp4netns", "slirp4netns"),
    ("chromium", "chromium"),
    ("brotli", "brotli"),
    ("openssl", "openssl"),
];

pub fn install(groups: &[Needs]) -> Result {
    let is_there = |sign: &str| {
        has(sign)
            || ["/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"]
                .iter()
                .any(|folder| Path::new(folder).join(sign).exists())
    };
    let missing: Vec<_> =
        groups.concat().into_iter().filter(|(_, sign)| !is_there(sign)).map(|(package, _)| package).collect();
    // The emulated machine's kernel comes from apt's lists, which a fresh container lacks.
    let lacks_lists = groups.contains(&TESTS)
        && output(Command::new("apt-cache").args(["show", "busybox-static"])).is_none();
    if missing.is_empty() && !lacks_lists {
        return Ok(());
    } else if !has("apt-get") {
        return Err(format!("install what Debian calls {}, then try again", missing.join(", ")).into());
    }
    eprintln!("Updating apt's lists, and installing: {}", missing.join(" "));
    let apt = || {
        let is_root = output(Command::new("id").arg("-u")).is_some_and(|id| id.trim() == "0");
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]).stdout(std::io::stderr());
        command
    };
    run(apt().arg("update"))?;
    run(apt().args(["install", "--yes", "--no-install-recommends"]).args(missing))
}

/// Adds a target or a component, where Rust came from rustup.
pub fn rust_part(kind: &str, name: &str) -> Result {
    match output(Command::new("rustup").args([kind, "list", "--installed"])) {
        Some(installed) if !installed.lines().any(|line| line.starts_with(name)) => {
            eprintln!("Adding the Rust {kind} {name}");
            run(Command::new("rustup").args([kind, "add", name]))
        }
        _ => Ok(()),
    }
}
