//! How packages' files become one root.

use crate::repository::{MODIFIED, Machine, app, deb};
use pico_e2e::process::Run;
use pico_image::listing::Attributes;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use tar::EntryType;

#[test]
fn files_keep_their_attributes_but_no_set_id_bit() {
    let package = app(&[])
        .member(EntryType::Regular, "usr/bin/su", 0o4750, b"program")
        .member(EntryType::Link, "usr/bin/su2", 0o4750, b"./usr/bin/su")
        .member(EntryType::Char, "etc/device", 0o666, b"");
    let image = Machine::with(&[package]).pack();
    assert_eq!(image.attributes("usr/bin/su"), Attributes { mode: 0o750, modified: MODIFIED });
    assert_eq!(image.range("usr/bin/su2"), image.range("usr/bin/su"));
    assert!(!image.has("etc/device"));
}

#[test]
fn each_of_dpkgs_compressions_is_read() {
    let machine = Machine::with(&[]);
    let kinds = ["xz", "gzip", "zstd"];
    let long_name = "n".repeat(200);
    let build = |kind: &str| {
        let package = deb(kind, "1", &["Description: a test", "Maintainer: nobody"]);
        machine.sandbox.write(&format!("{kind}/DEBIAN/control"), package.control());
        machine.sandbox.write(&format!("{kind}/{kind}/{long_name}"), kind);
        let mut dpkg = Command::new("dpkg-deb");
        dpkg.current_dir(machine.sandbox.path("")).args([&format!("-Z{kind}"), "--nocheck", "--build", kind]);
        dpkg.run().succeeded();
        package.built_as(machine.sandbox.read(&format!("{kind}.deb")))
    };
    machine.offer("plain", &[&kinds.map(build)[..], &[app(&["Depends: xz, gzip, zstd"])]].concat());
    let image = machine.pack();
    assert_eq!(kinds.map(|kind| image.text(&format!("{kind}/{long_name}"))), kinds);
}

#[test]
fn usr_is_merged() {
    let package = app(&[])
        .member(EntryType::Directory, "bin", 0o755, b"")
        .program("bin/early")
        .link("usr/bin/early", "/bin/early")
        .link("bin/late", "/usr/bin/late")
        .program("usr/bin/late");
    let image = Machine::with(&[package]).pack();
    assert_eq!(image.target("bin"), Some("usr/bin"));
    assert_eq!([image.text("usr/bin/early"), image.text("usr/bin/late")], ["app", "app"]);
}

#[test]
fn a_path_that_climbs_is_refused() {
    Machine::with(&[app(&[]).file("usr/../../escaped", "x")]).refuses("has `..` in it");
}

#[test]
fn a_link_leads_only_to_the_images_own_files() {
    let machine = Machine::with(&[]);
    let private = machine.sandbox.write("p/f", "private");
    let outside = private.parent().unwrap().to_str().unwrap();
    machine.offer(
        "plain",
        &[app(&[]).link("out", outside).file("out/f", "new").link("up", "../..").file("up/f", "top")],
    );
    let image = machine.pack();
    assert_eq!(machine.sandbox.read("p/f"), b"private");
    assert_eq!([image.text(&format!("{}/f", &outside[1..])), image.text("f")], ["new", "top"]);
}

#[test]
fn a_hard_link_to_the_machines_file_is_refused() {
    let package = app(&[]).member(EntryType::Link, "stolen", 0o644, b"/etc/passwd");
    Machine::with(&[package]).refuses("not a file of the same archive");
}

#[test]
fn a_loop_of_links_is_refused() {
    Machine::with(&[app(&[]).link("a", "b").link("b", "a").file("a/f", "")]).refuses("form a loop");
}

#[test]
fn the_alternative_with_the_highest_priority_wins() {
    let low = "update-alternatives --install /usr/bin/editor editor /usr/bin/app 10\n\
               update-alternatives --install /usr/bin/editor editor /usr/bin/absent 99";
    let high = r#"
        cat <<-EOF >&2
            It's only a message: update-alternatives --install /usr/bin/no no /usr/bin/app 1
        EOF
        base=/usr/lib/rival; names="editor pager"; when=$(date "+%s")
        offer() { # isn't the end
            update-alternatives --quiet --install "/usr/bin/$1" $1 ${base}/run $2 \
                --slave /usr/bin/$1-too $1-too $base/run --slave /usr/bin/$when x $base/run >/dev/null 2>&1
        }
        case "$1" in
            configure) for name in $names; do if true; then offer "$name" 20; fi; done ;;
        esac"#;
    let image = Machine::with(&[
        app(&["Depends: rival"]).script("postinst", low),
        deb("rival", "1", &[]).program("usr/lib/rival/run").script("postinst", high),
    ])
    .pack();
    for name in ["editor", "pager", "pager-too"] {
        assert_eq!(image.target(&format!("usr/bin/{name}")).unwrap(), format!("/etc/alternatives/{name}"));
        assert_eq!(image.target(&format!("etc/alternatives/{name}")), Some("/usr/lib/rival/run"));
    }
    assert!(!image.has("usr/bin/no") && !image.has("etc/alternatives/x"));
}

#[test]
fn a_script_is_never_run() {
    let machine = Machine::with(&[]);
    let mark = machine.sandbox.path("ran");
    let script = format!("touch '{}'\nf() {{ a=$a$a.; f; f; f; update-alternatives; }}\nf", mark.display());
    machine.offer("plain", &[app(&[]).script("preinst", &script).script("postinst", &script)]);
    machine.pack();
    assert!(!mark.exists());
}

#[test]
fn a_diversion_moves_other_packages_files() {
    let divert = "dpkg-divert --package app --add --rename --divert /usr/bin/tool.real /usr/bin/tool";
    let image = Machine::with(&[
        app(&["Depends: tool"]).program("usr/bin/tool").script("preinst", divert),
        deb("tool", "1", &[]).program("usr/bin/tool"),
    ])
    .pack();
    assert_eq!([image.text("usr/bin/tool"), image.text("usr/bin/tool.real")], ["app", "tool"]);
}

#[test]
fn a_package_keeps_the_files_that_it_replaces() {
    let packages = [app(&["Depends: old", "Replaces: old"]), deb("old", "1", &[]).program("usr/bin/app")];
    assert_eq!(Machine::with(&packages).pack().text("usr/bin/app"), "app");
}

#[test]
fn the_publishers_own_program_can_be_the_command() {
    let machine = Machine::with(&[app(&[])]);
    let settings = "name = 'app'\nfiles = 'files'\nargs = ['last']\ncwd = '/app'\n\
                    [linux]\npackages = ['app']\ncommand = ['/app/bin/run', 'first']";
    machine.sandbox.write("app/pico.toml", settings);
    let program = machine.sandbox.write("app/files/bin/run", "ours");
    machine.pins();
    machine.refuses("/app/bin/run is not executable");
    fs::set_permissions(program, Permissions::from_mode(0o700)).unwrap();
    let image = machine.pack();
    assert_eq!(image.text("app/bin/run"), "ours");
    assert_eq!(image.attributes("app/bin/run").mode, 0o755);
    assert_eq!(image.manifest.launch.arguments, ["/app/bin/run", "first", "last"]);
    assert_eq!(image.manifest.launch.environment, ["PWD=/app"]);
}

#[test]
fn a_missing_command_is_refused() {
    let machine = Machine::with(&[deb("app", "1", &[]).program("usr/bin/other")]);
    machine.pins();
    machine.refuses("The packages have: other.");
}
