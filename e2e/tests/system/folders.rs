//! `/app`, `/tmp` and shared folders, from inside.

use crate::run::probe;
use pico_e2e::noise;
use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;
use std::os::unix::fs::symlink;

#[test]
fn an_app_reads_its_own_files_and_writes_only_in_tmp() {
    let many: Vec<_> = (0..5000).map(|index| format!("many/file number {index:04}")).collect();
    let files: Vec<_> =
        many.iter().map(|name| (name.as_str(), &b""[..])).chain([("a/é", &b"text"[..])]).collect();
    let (sandbox, _origin, link) = crate::published(&files);
    let mut app = sandbox.open(&link, &["script"]).start();
    assert_eq!(
        ["list /", "list /app", "read /tmp/../app/a/../a/é"].map(|line| app.ask(line)),
        ["app data tmp", "a many", "text"]
    );
    assert_eq!(app.ask("list /app/many"), many.join(" ").replace("many/", ""));
    for line in ["write /app/a/é x", "write /app/new x", "write /new x", "mkdir /app/b", "remove /app/a/é"]
    {
        assert!(app.ask(line).contains("Read-only file system"), "{line}");
    }
    assert!(
        app.ask("read /app/../../etc/passwd").starts_with("error")
            && app.ask("rename /app/a /tmp/a").starts_with("error")
    );
    let lines = [
        "mkdir /tmp/d",
        "copy /app/a/é /tmp/d/f",
        "append /tmp/d/f !",
        "rename /tmp/d /tmp/e",
        "read /tmp/e/f",
        "remove /tmp/e",
        "list /tmp",
    ];
    assert_eq!(lines.map(|line| app.ask(line)), ["done", "4", "done", "done", "text!", "done", ""]);
}

#[test]
fn a_shared_folder_has_no_way_out_and_a_read_only_one_no_way_to_change() {
    let (sandbox, big) = (Sandbox::default(), noise(1, 1 << 20));
    sandbox.write("secret", "secret");
    sandbox.write("fixed/big", &big);
    sandbox.write("open/inner/file", "inside");
    for (target, name) in [
        ("../secret".into(), "relative"),
        (sandbox.path("secret"), "absolute"),
        ("..".into(), "up"),
        ("inner/file".into(), "sound"),
    ] {
        symlink(target, sandbox.path("open").join(name)).unwrap();
    }
    std::process::Command::new("mkfifo").arg(sandbox.path("open/pipe")).run().succeeded();
    let mut app = probe(&sandbox, &["--dir", "open::/open", "--dir-ro", "fixed"], &["script"]).start();
    assert_eq!(
        ["read /open/sound", "copy fixed/big /open/copy", "write /tmp/a b"].map(|line| app.ask(line)),
        ["inside", "1048576", "done"]
    );
    assert!(sandbox.read("open/copy") == big);
    let reads = [
        "/open/../secret",
        "/open/inner/../../secret",
        "/open/relative",
        "/open/absolute",
        "/open/up/secret",
        "/open/pipe",
        "secret",
    ];
    let changes = [
        "write /open/relative x",
        "link /open/up/secret /open/l",
        "rename /open/copy /open/../out",
        "mkdir /open/up/out",
    ];
    let on_fixed = [
        "write fixed/big x",
        "write fixed/new x",
        "remove fixed/big",
        "mkdir fixed/d",
        "link fixed/big /open/l",
        "rename fixed/big /open/l",
    ];
    for line in reads
        .iter()
        .map(|path| format!("read {path}"))
        .chain(changes.into_iter().chain(on_fixed).map(String::from))
    {
        assert!(app.ask(&line).starts_with("error"), "{line}");
    }
    assert!(
        sandbox.read("secret") == b"secret"
            && sandbox.read("fixed/big") == big
            && !sandbox.path("out").exists()
    );
}
