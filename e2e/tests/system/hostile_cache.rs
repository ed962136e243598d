//! A cache that lies. `src/bin/hostile-cache.rs` says how.

use crate::published;
use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;
use pico_e2e::{app, built, noise};
use std::process::Command;

fn open(sandbox: &Sandbox, lie: &str, link: &str, arguments: &[&str]) -> Command {
    sandbox.write("lie", lie);
    sandbox.write("hashed", "");
    let mut command = sandbox.open(link, arguments);
    command.env("PICODESK_CACHE_PROGRAM", built("release/hostile-cache"));
    command
}

#[test]
fn wrong_bytes_are_refused_even_with_a_mac_for_the_right_ones() {
    let (sandbox, origin, link) = published(&[("big", &noise(1, 2 << 20))]);
    sandbox.pack(app("paint"), &origin.url, &["--name", "other"]);
    // This leaves the app's own MACs, for honest buffers. Every lie below comes with them.
    let mut running = open(&sandbox, "", &link, &["script"]).start();
    assert_eq!(running.ask("list /app"), "big");
    let lie = |lie: &str| open(&sandbox, lie, &link, &[]).run().refused("do not match the app's signed hash");
    ["wrong bytes", "wrong runtime", "another image", "too long"].into_iter().for_each(lie);
    open(&sandbox, "wrong order", &link, &["page", "/app/big", "70000"])
        .run()
        .refused("do not match the app's signed hash");
    running.finish();
    sandbox.settle();
    lie("wrong bytes");
}

#[test]
fn only_the_apps_own_mac_for_that_very_buffer_spares_it_the_hashing() {
    let (sandbox, origin, link) = published(&[("note", b"a file")]);
    let twin = sandbox.pack("app", &origin.url, &["--name", "twin"]);
    // Both apps get the same buffers. Requests are served in order, so by the time that the file has been
    // read, whatever the launch had to say of the runtime has been noted.
    let hashed = |link: &str| {
        let mut running = open(&sandbox, "", link, &["script"]).start();
        assert_eq!(running.ask("read /app/note"), "a file");
        (sandbox.read("hashed").len() > "a buffer\n".len(), running)
    };
    let (first, holder) = hashed(&link);
    assert!(first);
    assert!(!hashed(&link).0, "a hot launch hashed");
    assert!(hashed(&twin).0, "another app's MAC was believed");
    assert!(!hashed(&twin).0);
    drop(holder);
    sandbox.settle();
    assert!(hashed(&twin).0, "a MAC from before a restart was believed");
}

#[test]
fn a_silent_cache_is_given_up_on() {
    let (sandbox, _origin, link) = published(&[]);
    open(&sandbox, "silence", &link, &[]).run().refused("the cache does not answer");
    open(&sandbox, "deaf", &link, &[]).run().refused("the cache does not answer");
    sandbox.forget();
    sandbox.open(&link, &[]).env("PICODESK_CACHE_PROGRAM", "/bin/true").run().refused("the cache");
}
