//! What only an app from a link has: `/data`, capsules, a tab, and other apps around it.

use crate::machine::{Machine, Way};
use crate::native;
use pico_e2e::process::{self, Run, eventually, free_port};
use pico_e2e::screen::Xvfb;
use rustix::process::Signal;
use std::fs;
use std::net::TcpStream;
use std::process::Command;

/// Makes one of each thing that only format 2 of `/data` can hold.
const FILL: &str = r"cd /data; mkdir -m 700 keys; echo true > keys/tool; chmod 4751 keys/tool; ln -s /usr/bin keys/bin; echo > $'caf\xe9'";
const LIST: &str = r"LC_ALL=C; find keys caf* -printf '%p %m %l\n' | sort | cat -v";

#[test]
fn an_export_and_an_import_keep_modes_links_and_names_but_no_set_id_bit() {
    let machine = Machine::new(Way::Link("bash"));
    machine.bash(FILL).succeeded();
    let inside = || machine.bash(&format!("cd /data; {LIST}")).text();
    let listed = inside();
    assert_eq!(listed, "cafM-i 644 \nkeys 700 \nkeys/bin 777 /usr/bin\nkeys/tool 4751");
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    machine.picodesk(["apps", "export", &machine.link, "out"]).run().succeeded();
    let outside = Command::new("bash").args(["-c", LIST]).current_dir(machine.path("out")).run().text();
    assert_eq!(outside, listed.replace("4751", "751"));
    machine.bash("cd /data; rm -r keys caf*").succeeded();
    machine.picodesk(["--yes", "apps", "import", &machine.link, "out"]).run().succeeded();
    assert_eq!(inside(), outside);
}

#[test]
fn a_capsule_carries_a_shell_with_its_children_and_open_files() {
    let machine = Machine::new(Way::Link("bash"));
    machine.write("pass", "open sesame\n");
    let on = |profile: &str, words: &[&str]| {
        let mut command = machine.picodesk([&["--passphrase-file", "pass"], words].concat());
        command.env("PICODESK_HOME", machine.path(profile));
        command
    };
    let mut shell = on("home", &["open", &machine.link, "--headless"]).start();
    shell.say(FILL);
    shell.say("unsaved=memory; echo passing > /tmp/scrap; exec 3> held; echo -n before >&3; coproc sed -u s/^/child-/");
    let call_child = "echo answers >&${COPROC[1]}; read -u ${COPROC[0]} word; echo $word";
    assert_eq!(shell.ask(call_child), "child-answers");
    on("home", &["capsule", "save", &machine.link, "capsule"]).run().succeeded();
    assert_eq!(shell.ask("unsaved=changed; echo $unsaved"), "changed");

    let mut random_bytes = Vec::new();
    for profile in ["one", "two"] {
        on(profile, &["capsule", "load", "capsule"]).run().succeeded();
        let mut moved = on(profile, &["open", &machine.link, "--headless"]).start();
        assert_eq!(
            moved.ask("echo -after >&3; echo $unsaved $(cat /tmp/scrap held)"),
            "memory passing before-after"
        );
        assert_eq!(moved.ask(call_child), "child-answers");
        assert_eq!(moved.ask("echo $(stat -c %a keys/tool) $(readlink keys/bin)"), "4751 /usr/bin");
        random_bytes.push(moved.ask("head -c 24 /dev/urandom | base64"));
        assert_eq!(moved.finish(), Some(0));
    }
    assert_ne!(random_bytes[0], random_bytes[1]);
}

#[test]
fn vim_keeps_an_unsaved_edit_of_a_granted_file_into_the_next_window() {
    let machine = Machine::new(Way::Link("vim"));
    machine.write("work/note", "first\n");
    machine.write("work/diary", "secret\n");
    let screen = Xvfb::start(&machine);
    let start = |words: &[&str]| {
        let window = machine.picodesk(words).env("DISPLAY", &screen.display).start();
        screen.focus_window();
        window
    };
    let contents = |file: &str| fs::read_to_string(machine.path(file)).unwrap_or_default();
    let mut window = start(&["open", &machine.link, "--file", "work/note"]);
    eventually("vim's swap file", || machine.path("work/note.picodesk-.note.swp").exists().then_some(()));
    screen.input(&["type", "osecond"]);
    screen.input(&["key", "Escape"]);
    screen.input(&["type", ":r !ls /data/note\n:w /data/note/copy\n"]);
    let edited = "first\nsecond\nnote\n";
    eventually("the copy", || (contents("work/note.picodesk-copy") == edited).then_some(()));
    screen.picture().keep("linux-vim");
    // This is how a desktop logs out.
    process::signal(window.child.id().cast_signed(), Signal::TERM).unwrap();
    window.finish();
    machine.settle();
    assert_eq!(contents("work/note"), "first\n");

    let _window = start(&[]);
    screen.input(&["type", ":wq\n"]);
    eventually("the edit to be saved", || (contents("work/note") == edited).then_some(()));
}

#[test]
fn a_listener_is_reached_only_from_its_own_container() {
    let mut machine = Machine::new(Way::Link("bash"));
    machine.build_native(native::STATIC);
    machine.permit("local");
    let port = free_port();
    let call = format!("cat < /dev/tcp/127.0.0.1/{port}");
    let script = format!("exec 3< <(./native greet {port}); read -u 3; {call}; read");
    let server = machine.command(&["bash", "-c", &script]).start();
    assert_eq!(server.line(), "greetings");

    assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
    let origin = format!("{}other/", machine.web_server());
    let caller = machine.pack(pico_e2e::app("caller"), &origin, &[]);
    fs::rename(machine.path("site"), machine.path("www/other")).unwrap();
    machine.picodesk(["apps", "network", &caller, "local"]).run().succeeded();
    let mut caller = machine.open(&caller, &[]).start();
    let found = caller.ask(&format!("find {}", machine.link));
    let (address, _) = found.split_once(' ').filter(|_| found.starts_with("fd70:")).expect(&found);
    for address in [format!("[{address}]"), "127.0.0.1".into()] {
        assert_eq!(
            caller.ask(&format!("ask {address}:{port} hello")),
            "error: Connection refused (os error 14)"
        );
    }
}
