//! Tabs that outlast the window, tabs that sleep while hidden, and an edit that moves between isolations.

use crate::desk::Desk;
use crate::puppet::{COLOUR, Puppet};
use pico_e2e::process::{self, Run, eventually};
use pico_e2e::screen::{Picture, Xvfb};
use rustix::process::Signal;
use std::fs;
use std::process::Command;

/// Of a line of `/proc/PID/maps`.
fn mapped_length(line: &str) -> u64 {
    let mut ends = line.split(['-', ' ']).map(|end| u64::from_str_radix(end, 16).unwrap());
    let start = ends.next().unwrap();
    ends.next().unwrap() - start
}

#[track_caller]
fn expect_canvas(desk: &Desk, canvas: &Picture) {
    desk.screen.wait_for("the same picture", |picture| picture.pixels.ends_with(&canvas.pixels));
}

#[test]
fn tabs_come_back_as_they_were_after_a_quit_or_a_logout_and_wake_only_when_shown() {
    let mut desk = Desk::new(&["sheets", "notes", "paint"]);
    desk.show("notes");
    desk.keys("ctrl+n");
    desk.type_text("# Journey\nBook a");
    desk.show("paint");
    desk.show("sheets");
    desk.type_text("12\n=A1*");
    let (before, tabs) = (desk.still_canvas(), ["Journey", "Paint", "*Untitled.xlsx •"]);
    desk.wait_until_offline();
    desk.quit();
    assert_eq!(desk.snapshots(), 3);

    desk.origin.as_ref().unwrap().go_down();
    desk.restart(&[], &tabs);
    expect_canvas(&desk, &before);
    desk.screen.picture().keep("resumed");
    assert_eq!(desk.containers().len(), 1);
    desk.type_text("3+");
    let before = desk.still_canvas();
    // At a logout, every process gets this at once.
    let everyone = process::family(desk.window.as_ref().unwrap().child.id().cast_signed());
    Command::new("kill").args(everyone.iter().map(i32::to_string)).run();
    desk.settle();

    desk.restart(&[], &tabs);
    expect_canvas(&desk, &before);
    desk.type_text("1\n");
    desk.keys("Up ctrl+c");
    desk.expect_clipboard("37");
    desk.keys("ctrl+1");
    desk.screen.wait_for("the note", |picture| picture.count(0xc4e5fc) > 1000);
    desk.type_text(" train");
    desk.keys("ctrl+a ctrl+c");
    desk.expect_clipboard("# Journey\nBook a train");
}

/// Returns once the window has handled all the keys so far, and has written its list of tabs.
fn await_window(desk: &Desk) {
    desk.keys("ctrl+shift+d");
    desk.reader.find("Remove bookmark");
    eventually("the list of tabs", || desk.path("home/tabs.json").exists().then_some(()));
}

/// One tab with a puppet, which will read the sentence `unread.` only after a resume.
fn with_unread_keys() -> (Desk, Puppet) {
    let desk = Desk::new(&["puppet"]);
    let mut app = desk.puppet("puppet");
    app.does("await-resume");
    desk.type_text("unread.");
    await_window(&desk);
    (desk, app)
}

fn await_exit(desk: &mut Desk) {
    desk.window.take().unwrap().finish();
    desk.settle();
}

#[test]
fn unread_keys_outlast_a_logout() {
    let (mut desk, _app) = with_unread_keys();
    desk.log_out();
    desk.restart(&[], &["*puppet"]);
    desk.type_text("late.");
    assert_eq!(Puppet::accept(&desk.listener).sentence(), "unread.");
}

#[test]
fn unread_keys_outlast_the_display() {
    let (mut desk, _app) = with_unread_keys();
    desk.screen = Xvfb::start(&desk);
    await_exit(&mut desk);
    desk.reader.follow_display(&desk.screen.display);
    desk.restart(&[], &["*puppet"]);
    desk.type_text("late.");
    assert_eq!(Puppet::accept(&desk.listener).sentence(), "unread.");
}

/// Quits, and starts a window in which the first tab can't finish waking until the core is continued. Returns the core.
fn restart_with_core_stopped(desk: &mut Desk, title: &str) -> i32 {
    desk.pack_puppet("other");
    let _before = desk.puppet("other");
    desk.quit();
    desk.restart(&[], &[title, "*other"]);
    // With a running app, the window itself would wait for the core.
    let _after = Puppet::accept(&desk.listener);
    desk.picodesk(["close", "demo.test/other"]).run().succeeded();
    desk.reader.find("The app was closed");
    let core = desk.core().unwrap();
    process::signal(core, Signal::STOP).unwrap();
    core
}

#[test]
fn keys_typed_while_a_tab_wakes_arrive() {
    let mut desk = Desk::new(&["puppet"]);
    let _app = desk.puppet("puppet");
    let core = restart_with_core_stopped(&mut desk, "puppet");
    desk.keys("ctrl+1");
    desk.type_text("early");
    await_window(&desk);
    process::signal(core, Signal::CONT).unwrap();
    let mut app = Puppet::accept(&desk.listener);
    desk.type_text(" late.");
    assert_eq!(app.sentence(), "early late.");
}

#[test]
fn keys_typed_while_a_tab_wakes_outlast_a_quit() {
    let mut desk = Desk::new(&["jotter"]);
    desk.show("jotter");
    desk.reader.expect_tabs(&["*jot:"]);
    let core = restart_with_core_stopped(&mut desk, "jot:");
    desk.keys("ctrl+1 a b ctrl+q");
    desk.expect_no_window();
    process::signal(core, Signal::CONT).unwrap();
    await_exit(&mut desk);
    desk.restart(&[], &["*jot:ab"]);
}

#[test]
fn a_tab_that_is_asleep_costs_no_thread() {
    const TABS: usize = 12;
    let mut desk = Desk::new(&["puppet"]);
    let threads = |desk: &Desk| {
        let window = desk.window.as_ref().unwrap().child.id().cast_signed();
        process::status(window, "Threads").unwrap().parse::<usize>().unwrap()
    };
    let _first = desk.puppet("puppet/first");
    let with_one_tab = threads(&desk);
    let _others: Vec<_> = (1..TABS).map(|number| desk.puppet(&format!("puppet/{number}"))).collect();
    desk.quit();
    let mut titles = ["puppet"; TABS];
    titles[TABS - 1] = "*puppet";
    desk.restart(&[], &titles);
    // The libraries start a few threads of their own now and then.
    assert!(threads(&desk) < with_one_tab + TABS / 2, "{} against {with_one_tab}", threads(&desk));
}

#[test]
fn tabs_outlast_the_death_of_the_core() {
    let mut desk = Desk::new(&["puppet"]);
    let apps = [desk.puppet("puppet/1"), desk.puppet("puppet/2")];
    process::kill(desk.core().unwrap());
    apps.into_iter().for_each(Puppet::ends);
    desk.reader.find("Picodesk's core has stopped");
    desk.screen.picture().keep("core-killed");
    desk.quit();
    desk.restart(&[], &["puppet", "*puppet"]);
    assert_eq!(Puppet::accept(&desk.listener).ask("link"), desk.puppet_link("puppet/2"));
}

/// The window has connected to that core ahead of the next launch.
#[test]
fn a_link_opens_after_the_death_of_the_core() {
    let desk = Desk::new(&["puppet"]);
    let first = desk.puppet("puppet/1");
    desk.still_canvas();
    process::kill(desk.core().unwrap());
    first.ends();
    assert_eq!(desk.puppet("puppet/2").ask("link"), desk.puppet_link("puppet/2"));
}

#[test]
fn keys_that_an_app_has_yet_to_read_outlast_a_capsule_and_a_quit_once_each_and_in_order() {
    let mut desk = Desk::new(&["notes"]);
    desk.write("pass", "open sesame");
    desk.show("notes");
    let type_and_hide = |keys: &str| {
        desk.keys("ctrl+n x");
        desk.expect_title("x");
        desk.still_canvas();
        // It gets the first key alone, and draws. In a hidden tab, it then waits for that frame to be taken.
        process::signal(desk.containers()[0], Signal::STOP).unwrap();
        desk.keys(&format!("BackSpace {keys} ctrl+t"));
        desk.expect_window_title("Picodesk");
        process::signal(desk.containers()[0], Signal::CONT).unwrap();
    };
    let save = |file: &str| {
        let arguments = ["--passphrase-file", "pass", "capsule", "save", "demo.test/notes", file];
        desk.picodesk(arguments).run().succeeded();
    };
    type_and_hide("o n e");
    save("first");
    save("second");
    desk.keys("ctrl+w");
    desk.reader.expect_tabs(&["*one"]);

    // This time the window hands them over only after the snapshot.
    type_and_hide("l a t e");
    let window = desk.window.as_ref().unwrap().child.id().cast_signed();
    process::signal(window, Signal::STOP).unwrap();
    save("third");
    process::signal(window, Signal::CONT).unwrap();
    desk.keys("ctrl+w");
    desk.reader.expect_tabs(&["*late"]);

    type_and_hide("t w o");
    desk.quit();
    desk.restart(&[], &["*two"]);
    desk.type_text("!");
    desk.reader.expect_tabs(&["*two!"]);
}

#[test]
fn a_hidden_tab_sleeps_takes_a_link_meanwhile_and_says_when_it_can_not_be_resumed() {
    let mut desk = Desk::bare(&["notes"], Xvfb::WINDOW);
    desk.write("config.toml", [desk.read("config.toml"), b"[tabs]\nsuspend_after = 1".into()].concat());
    desk.start(&[]);
    desk.show("notes");
    for title in ["First", "Second"] {
        desk.keys("ctrl+n");
        desk.type_text(&format!("# {title}"));
    }
    desk.reader.expect_tabs(&["*Second"]);
    let hide = || {
        desk.keys("ctrl+t");
        eventually("it to sleep", || (desk.containers().is_empty() && desk.snapshots() == 1).then_some(()));
    };
    hide();
    desk.picodesk(["apps", "export", "demo.test/notes", "out"]).run().succeeded();
    let notes = fs::read_dir(desk.path("out")).unwrap().map(|file| file.unwrap().path());
    let first = notes.into_iter().find(|note| fs::read(note).unwrap() == b"# First").unwrap();
    desk.show(&format!("notes/{}", first.file_stem().unwrap().display()));
    desk.reader.expect_tabs(&["*First", "New tab"]);

    hide();
    fs::write(&first, "# Changed").unwrap();
    desk.picodesk(["--yes", "apps", "import", "demo.test/notes", "out"]).run().succeeded();
    desk.keys("ctrl+1");
    desk.reader.find("Started afresh: its stored data has changed");
    desk.reader.expect_tabs(&["*Changed", "New tab", "New tab"]);
    desk.screen.picture().keep("afresh");
}

#[test]
fn a_hidden_tab_gives_up_its_canvas_and_comes_back_the_same_even_if_it_drew_or_the_window_changed() {
    let desk = Desk::new(&["sheets", "puppet"]);
    let hide = || {
        desk.keys("ctrl+t");
        let shares = |pid: &i32| {
            let maps = fs::read_to_string(format!("/proc/{pid}/maps")).unwrap();
            maps.lines().any(|line| line.contains(" rw-s ") && mapped_length(line) > 2 << 20)
        };
        eventually("the canvases to go", || (!desk.containers().iter().any(shares)).then_some(()));
    };
    desk.show("sheets");
    desk.type_text("12\n");
    let (before, mut puppet) = (desk.still_canvas(), desk.puppet("puppet"));
    hide();
    puppet.tell("fill ff0000 0,0,100,100");
    desk.keys("ctrl+1");
    expect_canvas(&desk, &before);
    desk.keys("ctrl+2");
    assert_eq!(
        (desk.expect_pixel((50, 150), 0xff0000).at(150, 150), puppet.answer()),
        (COLOUR, "done".into())
    );
    hide();
    desk.input("search --name Picodesk windowsize --sync 900 700 key ctrl+2");
    desk.expect_pixel((850, 650), 0xff0000);
    assert!(puppet.ask("size").contains("width: 900"));
}

#[test]
fn a_hidden_app_gives_up_its_own_copy_of_the_frame_and_finds_every_bit_of_it_again() {
    let desk = Desk::new(&["puppet"]);
    let mut puppet = desk.puppet("puppet");
    puppet.does("fill ab00ff00");
    let sum = (0xab00_ff00_u64 * 1100 * 664).to_string();
    let writable = || {
        let maps = fs::read_to_string(format!("/proc/{}/maps", desk.containers()[0])).unwrap();
        maps.lines().filter(|line| line.contains(" rw-p ")).map(mapped_length).sum::<u64>()
    };
    let before = writable();
    let hide = || {
        desk.keys("ctrl+t");
        eventually("its copy to go", || (writable() + (2 << 20) < before).then_some(()));
    };
    hide();
    assert_eq!(puppet.ask("sum"), sum);

    desk.keys("ctrl+1");
    puppet.does("fill ab00ff00");
    hide();
    desk.write("pass", "open sesame");
    let save = ["--json", "--passphrase-file", "pass", "capsule", "save", "demo.test/puppet", "capsule"];
    assert_eq!(desk.picodesk(save).run().json()["live"], true);
    assert_eq!(puppet.ask("sum"), sum);
}

#[test]
fn a_newer_list_of_tabs_and_its_snapshots_are_left_alone() {
    let mut desk = Desk::new(&["paint"]);
    desk.show("paint");
    desk.quit();
    let newer = r#"{"format":2,"tabs":"other"}"#;
    desk.write("home/tabs.json", newer);
    desk.restart(&[], &["*New tab"]);
    desk.show("paint");
    desk.quit();
    assert_eq!((desk.read("home/tabs.json"), desk.snapshots()), (newer.into(), 1));
}

/// In a new profile, it loads a capsule and takes its picture. Then it types on in a window, saves that while it
/// runs, and takes its picture again.
const UNDER_KVM: &str = r#"
    picodesk() { "$PICODESK" --config $own/config.toml --isolation kvm --passphrase-file pass --yes "$@"; }
    picture() { picodesk open demo.test/sheets --headless --size 1100x664 --screenshot "$1"; }
    screen() { cksum $own/Xvfb_screen0; }
    settle() { until [ "$(screen)" = "$(sleep 6; screen)" ]; do :; done; }
    own=$(mktemp -d -p /dev/shm)
    trap 'kill $(jobs -p) 2>/dev/null; rm -rf $own' EXIT
    "$PICODESK" serve site --key key --host demo.test --config-out $own/config.toml >/dev/null 2>&1 &
    # Xvfb writes in /tmp, which an emulated machine can only read.
    unshare --map-root-user --mount sh -c "mount -t tmpfs none /tmp &&
        exec Xvfb -displayfd 1 -noreset -nolisten tcp -nolisten unix -screen 0 1100x760x24 -fbdir $own" >$own/display 2>/dev/null &
    until [ -s $own/config.toml -a -s $own/display ]; do sleep 0.5; done
    export PICODESK_HOME=$own/profile DISPLAY=:$(cat $own/display) DBUS_SESSION_BUS_ADDRESS=unix:path=/nonexistent
    unset WAYLAND_DISPLAY
    picodesk capsule load from-process
    picture arrived.png

    picodesk open demo.test/sheets --wait
    xdotool mousemove 900 15 search --name Picodesk windowfocus --sync
    settle
    before=$(screen)
    xdotool type 3+
    until [ "$(screen)" != "$before" ]; do sleep 1; done
    settle
    picodesk capsule save demo.test/sheets from-kvm
    picodesk capsule load from-kvm
    picture left.png
    xdotool key ctrl+q
"#;

#[test]
fn sheets_moves_in_the_middle_of_an_edit_to_kvm_and_back() {
    let mut desk = Desk::new(&["sheets"]);
    let capsule = |desk: &Desk, words: &[&str]| {
        desk.picodesk([&["--passphrase-file", "pass", "capsule"], words].concat()).run().succeeded()
    };
    desk.write("pass", "open sesame");
    desk.show("sheets");
    desk.type_text("12\n=A1*");
    let before = desk.still_canvas();
    capsule(&desk, &["save", "demo.test/sheets", "from-process"]);
    desk.quit();

    let mut machine = Command::new(pico_e2e::top().join("e2e/with-kvm"));
    machine.args(["bash", "-ec", UNDER_KVM]).current_dir(desk.path(""));
    let said = machine
        .env("PICODESK", pico_e2e::built("release/picodesk"))
        .env("TMPDIR", desk.path(""))
        .run()
        .text();
    assert!(said.contains("as it stands"), "{said}");
    let [arrived, left] = ["arrived.png", "left.png"].map(|name| Picture::load(&desk.path(name)));
    assert!(arrived == before && left != before);

    desk.forget();
    capsule(&desk, &["load", "from-kvm"]);
    desk.start(&[]);
    desk.show("sheets");
    expect_canvas(&desk, &left);
    desk.reader.find("Imported");
    desk.screen.picture().keep("imported");
    desk.type_text("1\n");
    desk.keys("Up ctrl+c");
    desk.expect_clipboard("37");
}
