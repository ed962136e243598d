//! Installs the tools and libraries that the machine lacks, saying what first.
//!
//! A package that would start a service, or change the desktop's session, belongs in `servers.rs` instead.

use crate::shell::{Result, has, output, run};
use Sign::{File, Library, Program};
use std::path::Path;
use std::process::Command;

const LIBRARY_FOLDERS: [&str; 3] = ["/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"];

/// Each is a Debian package, and the sign that it is there.
type Needs = &'static [(&'static str, Sign)];

#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    Program(&'static str),
    Library(&'static str),
    File(&'static str),
}

impl Sign {
    fn is_there(self) -> bool {
        match self {
            Program(name) => has(name),
            Library(name) => LIBRARY_FOLDERS.iter().any(|folder| Path::new(folder).join(name).is_file()),
            File(path) => Path::new(path).is_file(),
        }
    }
}

pub const BUILD: Needs = &[
    ("build-essential", Program("cc")),
    ("pkg-config", Program("pkg-config")),
    ("libasound2-dev", Library("libasound.so")),
];
/// The window loads these when it opens.
pub const DESKTOP: Needs = &[
    ("libx11-xcb1", Library("libX11-xcb.so.1")),
    ("libxcursor1", Library("libXcursor.so.1")),
    ("libxi6", Library("libXi.so.6")),
    ("libxkbcommon-x11-0", Library("libxkbcommon-x11.so.0")),
];
/// For the C in `fetch`'s TLS library.
pub const APPS: Needs = &[("clang", Program("clang"))];
/// For fetching the game's C compiler, and the reader's font.
pub const GAME: Needs = &[("python3-pip", Program("pip3")), ("unzip", Program("unzip"))];
pub const DIST: Needs = &[("dpkg-dev", Program("dpkg-shlibdeps")), ("xz-utils", Program("xz"))];
pub const TESTS: Needs = &[
    ("iproute2", Program("ip")),
    ("strace", Program("strace")),
    ("xvfb", Program("Xvfb")),
    ("xdotool", Program("xdotool")),
    ("qemu-system-x86", Program("qemu-system-x86_64")),
    ("xz-utils", Program("xz")),
    ("zstd", Program("zstd")),
    ("npm", Program("npm")),
    // The terminal's screen is compared with tmux's, for what these and Vim print.
    ("tmux", Program("tmux")),
    ("htop", Program("htop")),
    ("less", Program("less")),
    ("nano", Program("nano")),
    // These are run as Linux programs, in a container and natively.
    ("bubblewrap", Program("bwrap")),
    ("curl", File("/usr/bin/curl")),
    ("fzf", File("/usr/bin/fzf")),
    ("git", File("/usr/bin/git")),
    ("musl-tools", Program("musl-gcc")),
    ("sqlite3", File("/usr/bin/sqlite3")),
    ("vim", File("/usr/bin/vim.basic")),
    ("python3", File("/usr/bin/python3")),
];
/// The rest of a desktop.
pub const WINDOW_TESTS: Needs = &[
    ("xclip", Program("xclip")),
    ("wl-clipboard", Program("wl-copy")),
    ("zenity", Program("zenity")),
    ("xterm", Program("xterm")),
    ("l3afpad", Program("l3afpad")),
    ("x11-xkb-utils", Program("setxkbmap")),
    ("dbus-daemon", Program("dbus-daemon")),
    ("libasound2-plugins", Library("alsa-lib/libasound_module_pcm_pulse.so")),
    ("locales", File("/usr/share/i18n/locales/ko_KR")),
    ("xdg-utils", Program("xdg-open")),
    ("desktop-file-utils", Program("desktop-file-validate")),
    ("lintian", Program("lintian")),
];
pub const BENCH: Needs = &[
    ("b3sum", Program("b3sum")),
    ("casync", Program("casync")),
    ("slirp4netns", Program("slirp4netns")),
    ("chromium", Program("chromium")),
    ("brotli", Program("brotli")),
    ("openssl", Program("openssl")),
    // The installed peers of the desktop apps.
    ("abiword", Program("abiword")),
    ("featherpad", Program("featherpad")),
    ("geany", Program("geany")),
    ("gimp", Program("gimp")),
    ("gnome-calculator", Program("gnome-calculator")),
    ("gnumeric", Program("gnumeric")),
    ("inkscape", Program("inkscape")),
    ("l3afpad", Program("l3afpad")),
    ("netsurf-gtk", Program("netsurf-gtk")),
    ("qpdfview", Program("qpdfview")),
    ("xfig", Program("xfig")),
    ("ltris", File("/usr/games/ltris")),
];

pub fn install(groups: &[Needs]) -> Result {
    let missing: Vec<_> = groups
        .concat()
        .into_iter()
        .filter(|(_, sign)| !sign.is_there())
        .map(|(package, _)| package)
        .collect();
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
        Some(installed) if !lists_rust_part(&installed, name) => {
            eprintln!("Adding the Rust {kind} {name}");
            run(Command::new("rustup").args([kind, "add", name]))
        }
        _ => Ok(()),
    }
}

/// rustup lists a component with the host's name after its own.
fn lists_rust_part(list: &str, name: &str) -> bool {
    list.lines().any(|line| line.trim_end_matches("-x86_64-unknown-linux-gnu") == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rust_target_is_not_taken_for_one_whose_name_it_begins_with() {
        let list = "wasm32-wasip1-threads\nclippy-x86_64-unknown-linux-gnu\n";
        assert!(!lists_rust_part(list, "wasm32-wasip1"));
        assert!(lists_rust_part(list, "wasm32-wasip1-threads"));
        assert!(lists_rust_part(list, "clippy"));
    }

    #[test]
    fn a_folder_among_the_libraries_is_no_sign_of_a_package() {
        let folder = "x86_64-linux-gnu";
        assert!(Path::new("/usr/lib").join(folder).is_dir());
        assert!(!Program(folder).is_there());
        assert!(!Library(folder).is_there());
        assert!(Program("sh").is_there());
    }
}
