//! Launches that begin from a snapshot of an earlier one's start-up.

use crate::desk::Desk;
use crate::launch;
use pico_e2e::process::{Run, eventually};
use std::process::Command;

const LINK: &str = "pico://demo.test/app";

/// Puts the sandbox's folder `files` in the app's home.
fn import(desk: &Desk) {
    desk.picodesk(["apps", "update", LINK]).run().succeeded();
    desk.picodesk(["--yes", "apps", "import", LINK, "files"]).run().succeeded();
}

/// Returns the rest of the title.
#[track_caller]
fn await_title(desk: &Desk, start: &str) -> String {
    eventually(start, || {
        desk.reader.tabs().iter().find_map(|tab| Some(tab.strip_prefix('*')?.strip_prefix(start)?.into()))
    })
}

/// Ends the app, once there is a snapshot for the next launch.
fn close(desk: &Desk) {
    let find = || {
        Command::new("find")
            .arg(desk.path("home"))
            .args(["-name", "start*", "-path", "*/snapshots/*"])
            .run()
            .text()
    };
    eventually("a snapshot", || (!find().is_empty()).then_some(()));
    desk.picodesk(["close", LINK]).run().succeeded();
    desk.reader.find("Open it again");
}

/// Its app runs one of the C programs beside this file, in a terminal.
fn desk_with_program(name: &str) -> Desk {
    let desk = launch::desk_with("desktop");
    desk.write("files/start", "cp program /tmp; chmod +x /tmp/program; exec xterm -e /tmp/program");
    let source = pico_e2e::top().join(format!("e2e/tests/linux_desktop/{name}.c"));
    Command::new("cc").arg(source).arg("-o").arg(desk.path("files/program")).run().succeeded();
    import(&desk);
    desk
}

#[test]
fn launches_share_the_salt_of_a_hash_table_but_no_random_identifier() {
    let desk = desk_with_program("identifier");
    let [first, second] = [(); 2].map(|()| {
        desk.show("app");
        let title = await_title(&desk, "drawn ");
        close(&desk);
        title.split(' ').map(String::from).collect::<Vec<_>>()
    });
    assert_eq!(first[0], second[0], "the snapshot was taken after Expat had run");
    assert_ne!(first[1], second[1]);
}

#[test]
fn an_app_that_was_closed_during_its_snapshot_opens_again() {
    let desk = launch::desk_with("desktop");
    // The large file makes the snapshot slow.
    desk.write("files/start", "seq 8000000 >/tmp/large; exec xterm -T ready -e cat");
    import(&desk);
    desk.show("app");
    desk.picodesk(["close", LINK]).run().succeeded();
    desk.reader.find("Open it again");
    desk.show("app");
    desk.expect_title("ready");
}

#[test]
fn each_resume_gets_random_bytes_of_its_own() {
    let desk = desk_with_program("generators");
    let launches = [(); 3].map(|()| {
        desk.show("app");
        desk.expect_title("ready");
        desk.keys("Return");
        let title = await_title(&desk, "drawn ");
        close(&desk);
        title.split(' ').map(String::from).collect::<Vec<_>>()
    });
    let [first, second, third] = &launches;
    assert_eq!([&second[0], &third[0]], [&first[0]; 2], "all three began at one time");
    for (index, generator) in (1..).zip(["OpenSSL", "GnuTLS", "GLib", "random"]) {
        assert!(second[index] != third[index] && first[index] != second[index], "{generator}: {launches:?}");
    }
}

#[test]
fn a_snapshot_is_used_only_while_the_settings_that_it_read_are_the_same() {
    let desk = launch::desk_with("desktop");
    desk.write("files/start", "exec xterm -T \"at $(date +%N) $(cat setting)\" -e cat");
    let launch = || {
        desk.show("app");
        let title = await_title(&desk, "at ");
        close(&desk);
        title
    };
    desk.write("files/setting", "old");
    import(&desk);
    let first = launch();
    assert_eq!(launch(), first);
    desk.write("files/setting", "new");
    import(&desk);
    let changed = launch();
    assert!(changed.ends_with(" new"), "{changed}");
    assert_eq!(launch(), changed);
}

/// Returns the rest of the title, once the app has been given the folder `notes`.
fn launch_with_note(desk: &Desk) -> String {
    launch::open(desk, ["--dir", "notes"]);
    let title = await_title(desk, "at ");
    close(desk);
    title
}

#[test]
fn a_snapshot_is_used_only_while_the_granted_file_that_it_read_is_the_same() {
    let desk = launch::desk_with("desktop");
    desk.write("files/start", "note=$(cat notes/note.txt); exec xterm -T \"at $(date +%N) $note\" -e cat");
    import(&desk);
    desk.write("notes/note.txt", "old");
    let first = launch_with_note(&desk);
    assert_eq!(launch_with_note(&desk), first);
    desk.write("notes/note.txt", "new");
    let changed = launch_with_note(&desk);
    assert!(changed.ends_with(" new"), "{changed}");
}

#[test]
fn each_launch_makes_its_own_changes_to_a_granted_file_and_can_read_one_that_was_open() {
    let desk = launch::desk_with("desktop");
    let title = "\"at $began $(tr -d '\\n' <&3)\"";
    let script = format!(
        "exec 3< notes/note.txt; began=$(date +%N); echo more >> notes/log\n\
         exec xterm -T {title} -e cat"
    );
    desk.write("files/start", script);
    import(&desk);
    desk.write("notes/note.txt", "text");
    let log = "notes/log";
    let [first, second] = [(); 2].map(|()| {
        let title = launch_with_note(&desk);
        launch::expect_file(&desk, log, "more\n");
        std::fs::remove_file(desk.path(log)).unwrap();
        title
    });
    assert!(first.ends_with(" text"), "{first}");
    assert_eq!(second, first);
}

#[test]
fn a_start_up_that_appends_to_a_granted_file_does_so_at_each_launch() {
    let desk = launch::desk_with("desktop");
    desk.write("files/start", "echo more >> notes/log; exec xterm -T 'at last' -e cat");
    import(&desk);
    desk.write("notes/log", "");
    for log in ["more\n", "more\nmore\n"] {
        launch::open(&desk, ["--dir", "notes"]);
        await_title(&desk, "at last");
        launch::expect_file(&desk, "notes/log", log);
        desk.picodesk(["close", LINK]).run().succeeded();
        desk.reader.find("Open it again");
    }
}
