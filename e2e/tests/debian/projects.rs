//! `new --debian`, and telling a desktop app from a terminal's.

use crate::image::Image;
use crate::repository::{Deb, Machine, app, deb};
use pico_e2e::process::Run;
use pico_e2e::top;

const ENTRY: &str = "[Desktop Entry]\r\nType=Application\nName[de]=Maler\nName = The \"Painter\"\nComment=Paints\\sthings\n\
                     Exec=paint \"--mode=a b\" %U\nIcon=paint\nMimeType=image/png;x-scheme-handler/paint;Image/PNG;\n\
                     [Desktop Action New]\nTerminal=true\n";

fn with_desktop(packages: &[Deb]) -> Machine {
    let desktop = ["xkb-data", "x11-xkb-utils", "fonts-dejavu-core", "fontconfig", "libglx-mesa0"]
        .map(|name| deb(name, "1", &[]));
    Machine::with(&[packages, &desktop, &[deb("xvfb", "1", &["Depends: libglx-mesa0"])]].concat())
}

fn new(machine: &Machine, package: &str) -> String {
    machine.picodesk(&["new", "made", "--debian", package]).run().succeeded();
    String::from_utf8(machine.sandbox.read("made/pico.toml")).unwrap()
}

#[test]
fn a_desktop_entry_fills_in_the_project() {
    let icon = std::fs::read(top().join("packaging/desktop/picodesk.png")).unwrap();
    let machine = with_desktop(&[
        deb("painter", "2:3.1+dfsg-4", &["Depends: painter-data"]).program("usr/games/paint"),
        deb("painter-data", "1", &["Source: painter (2:3.1+dfsg-4)"])
            .file("usr/share/applications/paint.desktop", ENTRY)
            .file("usr/share/icons/hicolor/48x48/apps/paint.png", &icon),
    ]);
    let expected = r#"name = "made"
title = 'The "Painter"'
version = "3.1"
description = "Paints things"
opens = ["image/png"]
icon = "icon.png"

[linux]
packages = ["painter"]
command = ["/usr/games/paint", "--mode=a b"]
graphical = true
"#;
    assert_eq!(new(&machine, "painter"), expected);
    assert_eq!(machine.sandbox.read("made/icon.png"), icon);
    let lock = machine.sandbox.read("made/pico.lock");
    machine.try_pack("made").succeeded();
    assert_eq!(machine.sandbox.read("made/pico.lock"), lock);
    assert_eq!(Image::read(&machine.sandbox, "made").manifest.title, "The \"Painter\"");
}

#[test]
fn a_terminal_programs_command_may_be_an_alternative() {
    let script = "update-alternatives --install /usr/bin/edit edit /usr/bin/edit.tiny 10";
    let package = deb("edit-tiny", "1", &["Description: Edits\n More."]).program("usr/bin/edit.tiny");
    let made = new(&Machine::with(&[package.script("postinst", script)]), "edit-tiny");
    assert!(made.contains("description = \"Edits\"\n"), "{made}");
    assert!(made.ends_with("command = [\"edit\"]\ngraphical = false\n"), "{made}");
}

#[test]
fn a_package_that_cannot_be_an_app_leaves_no_project() {
    let machine = Machine::with(&[deb("library", "1", &["Provides: virtual"])]);
    for (package, cause) in [
        ("absent", "has no package named absent"),
        ("library", "library has no program to run"),
        ("virtual", "those that provide it: library"),
        ("../x", "is not a package's name"),
    ] {
        machine.picodesk(&["new", "made", "--debian", package]).run().refused(cause);
        assert!(!machine.sandbox.path("made").exists());
    }
}

#[test]
fn a_desktop_entry_brings_an_x_server_without_mesa() {
    let machine = with_desktop(&[app(&[]).file("usr/share/applications/app.desktop", ENTRY)]);
    let image = machine.pack();
    assert_eq!(image.manifest.launch.environment, ["PICODESK_DESKTOP=x11"]);
    assert!(image.has("usr/share/doc/xvfb") && !image.has("usr/share/doc/libglx-mesa0"));
    machine.project("packages = ['app']\ngraphical = false");
    let image = machine.pack();
    assert!(image.manifest.launch.environment.is_empty() && !image.has("usr/share/doc/xvfb"));
}

#[test]
fn a_theme_of_icons_brings_the_tool_that_makes_its_cache() {
    for (fields, has_tool) in [(&["Depends: plain-icon-theme"][..], true), (&[], false)] {
        let machine = with_desktop(&[
            app(fields).file("usr/share/applications/app.desktop", ENTRY),
            deb("plain-icon-theme", "1", &[]),
            deb("gtk-update-icon-cache", "1", &[]),
        ]);
        assert_eq!(machine.pack().has("usr/share/doc/gtk-update-icon-cache"), has_tool);
    }
}

#[test]
fn the_landing_page_says_where_the_sources_are() {
    let machine = Machine::with(&[app(&["Source: suite (2.0-1)"])]);
    machine.pack();
    let page = String::from_utf8(machine.sandbox.read("site/app.html")).unwrap();
    assert!(page.contains("/src/suite/2.0-1/\""), "{page}");
}

#[test]
fn a_viewer_that_no_menu_shows_is_a_desktop_app() {
    let entry =
        "[Desktop Entry]\nType=Application\nExec=viewer %f\nMimeType=application/pdf;\nNoDisplay=true\n";
    let viewer = deb("viewer", "1", &[]).program("usr/bin/viewer");
    let machine = with_desktop(&[viewer.file("usr/share/applications/viewer.desktop", entry)]);
    let project = new(&machine, "viewer");
    assert!(project.contains("graphical = true") && project.contains("application/pdf"), "{project}");
}
