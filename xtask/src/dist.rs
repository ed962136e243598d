//! Makes a `.deb` and a tarball for one user, from one tree of files.

use crate::shell::{Result, output, run, target, top};
use crate::toolkit;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const MAINTAINER: &str = "The Picodesk project <picodesk@example.org>";
/// What is loaded or run only at run time, where `dpkg-shlibdeps` can't see it.
const LOADED: &str = "ca-certificates, libdbus-1-3, libwayland-client0, libx11-6, libx11-xcb1, libxcb1, libxcursor1, \
                      libxi6, libxkbcommon-x11-0, libxkbcommon0, xdg-utils";
const DESCRIPTION: &str = "open desktop apps from links, each in a container of its own
 Click a pico:// link, and its app is on screen with nothing to install and no
 trust in its author. Each app runs as WebAssembly in its own KVM container,
 with only pixels and IP. DNSSEC names its publisher, and its data is kept
 encrypted in the user's own profile.";

#[derive(Clone, Copy)]
pub enum Compression {
    /// For packages that people download.
    Thorough,
    /// For the tests, which only unpack them again.
    Quick,
}

pub fn make(out: &Path, compression: Compression) -> Result {
    let (gzip, xz_level) = match compression {
        Compression::Thorough => ("gzip -6", "-z3"),
        Compression::Quick => ("gzip -1", "-z0"),
    };
    let stage = target().join("dist");
    let _ = fs::remove_dir_all(&stage);
    fs::create_dir_all(out)?;
    let (root, bundle) = (stage.join("debian/picodesk"), format!("picodesk-{VERSION}-x86_64-linux"));
    gather(&root.join("usr"))?;

    run(Command::new("cp").arg("-a").arg(root.join("usr")).arg(stage.join(&bundle)))?;
    put(&stage.join(&bundle).join("install"), &fs::read(top().join("packaging/desktop/install"))?, 0o755)?;
    let tarball = out.join(format!("{bundle}.tar.gz"));
    run(Command::new("tar")
        .args(["--owner=0", "--group=0", "--sort=name", "--use-compress-program", gzip, "-cf"])
        .arg(&tarball)
        .arg("-C")
        .arg(&stage)
        .arg(bundle))?;

    describe(&stage, &root)?;
    let package = out.join(format!("picodesk_{VERSION}_amd64.deb"));
    run(Command::new("dpkg-deb")
        .args(["--root-owner-group", "-Zxz", xz_level, "--build"])
        .arg(root)
        .arg(&package)
        .stdout(std::io::stderr()))?;
    println!("{}\n{}", package.display(), tarball.display());
    Ok(())
}

/// Where each program is installed. Only `picodesk` is for the user to run, so only that is on their path.
fn programs(prefix: &Path) -> Vec<PathBuf> {
    let parts = ["core", "helper", "nursery", "tools", "window"];
    let mut programs = vec![prefix.join("bin/picodesk")];
    programs.extend(parts.map(|part| prefix.join(format!("lib/picodesk/picodesk-{part}"))));
    programs
}

/// All that both install.
fn gather(prefix: &Path) -> Result {
    for path in programs(prefix) {
        put(&path, &fs::read(target().join("release").join(path.file_name().unwrap_or_default()))?, 0o755)?;
        run(Command::new("strip").args(["--remove-section=.comment", "--remove-section=.note"]).arg(path))?;
    }
    let egui_base = fs::read(target().join("release").join(toolkit::FILE))?;
    put(&prefix.join("lib/picodesk").join(toolkit::FILE), &egui_base, 0o644)?;
    let program = prefix.join("bin/picodesk");
    let share = prefix.join("share");
    for (file, folder) in [
        ("picodesk.desktop", "applications"),
        ("picodesk.svg", "icons/hicolor/scalable/apps"),
        ("picodesk.png", "icons/hicolor/96x96/apps"),
    ] {
        put(&share.join(folder).join(file), &fs::read(top().join("packaging/desktop").join(file))?, 0o644)?;
    }
    for (shell, path) in [
        ("bash", "bash-completion/completions/picodesk"),
        ("zsh", "zsh/vendor-completions/_picodesk"),
        ("fish", "fish/vendor_completions.d/picodesk.fish"),
    ] {
        let script = output(Command::new(&program).args(["completions", shell])).ok_or("no completions")?;
        put(&share.join(path), script.as_bytes(), 0o644)?;
    }
    for page in fs::read_dir(top().join("docs"))? {
        let page = page?;
        put(&share.join("doc/picodesk").join(page.file_name()), &fs::read(page.path())?, 0o644)?;
    }
    run(Command::new(&program).arg("manual").arg(share.join("man/man1")))?;
    run(Command::new("gzip").arg("-9nr").arg(share.join("man")))
}

/// What only Debian wants.
fn describe(stage: &Path, root: &Path) -> Result {
    let date = output(Command::new("git").args(["log", "-1", "--format=%cD"]).current_dir(top()))
        .or_else(|| output(Command::new("date").arg("-R")));
    let changes = format!(
        "picodesk ({VERSION}) stable; urgency=medium\n\n  * Version {VERSION}.\n\n -- {MAINTAINER}  {}",
        date.ok_or("no date")?
    );
    let documents = root.join("usr/share/doc/picodesk");
    put(&documents.join("changelog"), changes.as_bytes(), 0o644)?;
    run(Command::new("gzip").arg("-9n").arg(documents.join("changelog")))?;
    put(&documents.join("copyright"), copyright()?.as_bytes(), 0o644)?;

    put(&stage.join("debian/control"), b"", 0o644)?;
    let linked =
        output(Command::new("dpkg-shlibdeps").arg("-O").args(programs(&root.join("usr"))).current_dir(stage));
    let linked = linked
        .as_deref()
        .and_then(|line| line.trim().strip_prefix("shlibs:Depends="))
        .ok_or("dpkg-shlibdeps failed")?;
    let size = output(Command::new("du").args(["-sk", "--apparent-size", "usr"]).current_dir(root))
        .ok_or("du failed")?;
    let control = format!(
        "Package: picodesk\nVersion: {VERSION}\nArchitecture: amd64\nMaintainer: {MAINTAINER}\nInstalled-Size: {}\n\
         Depends: {linked}, {LOADED}\nRecommends: desktop-file-utils, fontconfig, xdg-desktop-portal | zenity\n\
         Section: net\nPriority: optional\nDescription: {DESCRIPTION}\n",
        size.split_whitespace().next().unwrap_or("0")
    );
    put(&root.join("DEBIAN/control"), control.as_bytes(), 0o644)?;
    let script =
        "find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums && chmod -R u=rwX,go=rX .";
    run(Command::new("sh").args(["-c", script]).current_dir(root))
}

/// Names every library that is linked in, with its licence.
fn copyright() -> Result<String> {
    let mut libraries = std::collections::BTreeSet::new();
    for (workspace, package) in [
        (".", "picodesk"),
        ("guest", "pico-runtime"),
        ("guest", "pico-component-runtime"),
        ("guest", "pico-linux-runtime"),
        ("sample-apps", "egui-base"),
    ] {
        let question = [
            "tree",
            "--locked",
            "--edges=normal,no-proc-macro",
            "--prefix=none",
            "--format={p}: {l}",
            "--package",
            package,
        ];
        let tree = output(Command::new("cargo").args(question).current_dir(top().join(workspace)))
            .ok_or("`cargo tree` failed")?;
        libraries.extend(
            tree.lines()
                .filter(|line| !line.contains(" (/"))
                .map(|line| format!("  {}\n", line.trim_end_matches(" (*)"))),
        );
    }
    Ok(format!(
        "Picodesk\nCopyright 2026 The Picodesk project\n\nIt is built with the libraries below, each under its own licence. The text of the\n\
         Apache licence is in /usr/share/common-licenses/Apache-2.0.\n\n{}",
        libraries.into_iter().collect::<String>()
    ))
}

fn put(path: &Path, contents: &[u8], mode: u32) -> Result {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    fs::write(path, contents)?;
    Ok(fs::set_permissions(path, fs::Permissions::from_mode(mode))?)
}
