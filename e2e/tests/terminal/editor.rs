//! kibi, a full-screen editor that knows nothing of Picodesk, beside its native build.

use crate::tmux::Tmux;
use pico_e2e::built;
use pico_e2e::origin::Origin;
use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;
use std::path::PathBuf;
use std::process::Command;

fn module() -> PathBuf {
    built("programs/kibi/wasm32-wasip1/bin/kibi.wasm")
}

/// Edits `work/note`, and returns the screen just before it quits, and the file.
fn edit(sandbox: &Sandbox, editor: &Command) -> (String, Vec<u8>) {
    sandbox.write("work/note", "one 日本語\ntwo\n");
    let tmux = Tmux::start(sandbox);
    tmux.run(editor);
    tmux.expect("one 日本語");
    tmux.press(&["End", "Left", "BSpace", "é", "Down", "Home", "new", "Enter", "C-s"]);
    tmux.expect("written to");
    let screen = tmux.command(&["capture-pane", "-p", "-e"]);
    tmux.press(&["C-q"]);
    tmux.expect_shell(0);
    assert_eq!(tmux.settings(), tmux.at_first);
    (screen, sandbox.read("work/note"))
}

#[test]
fn kibi_shows_what_its_native_build_does() {
    let sandbox = Sandbox::default();
    let folder = sandbox.path("work");
    let note = folder.join("note");
    let native = edit(&sandbox, Command::new(built("programs/kibi/host-tuple/bin/kibi")).arg(&note));
    assert_eq!(native.1, "one 日é語\nnew\ntwo\n".as_bytes());
    let ours = edit(&sandbox, sandbox.picodesk(["run", "--dir"]).arg(folder).arg(module()).arg(note));
    assert_eq!(ours, native);
}

#[test]
fn kibi_keeps_an_unsaved_edit_in_a_capsule() {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let link = sandbox.pack(module(), &origin.url, &[]);
    sandbox.write("secret", "a passphrase");
    let capsule = |words: &[&str]| {
        sandbox.picodesk(["--yes", "--passphrase-file", "secret", "capsule"]).args(words).run().succeeded()
    };
    let tmux = Tmux::start(&sandbox);
    tmux.run(&sandbox.open(&link, &["/data/note"]));
    tmux.expect("/data/note");
    tmux.press(&["before"]);
    tmux.expect("before");
    capsule(&["save", &link, "app.capsule"]);
    tmux.press(&["C-c"]);
    tmux.expect_shell(130);

    capsule(&["load", "app.capsule"]);
    tmux.run(&sandbox.open(&link, &[]));
    tmux.expect("(modified)");
    tmux.press(&["after", "C-s"]);
    tmux.expect("11B written to /data/note");
}
