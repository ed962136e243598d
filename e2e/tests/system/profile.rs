//! The config and the profile's own files.

use crate::published;
use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;
use std::os::unix::fs::FileExt;

#[test]
fn a_mistake_in_the_config_is_named() {
    let sandbox = Sandbox::default();
    let mistakes = [
        ("[net]\nalow = []", "line 2"),
        ("isolation = 'vm'", "must be auto, kvm or process"),
        ("[net]\nallow = ['home']", "\"home\" in `allow`"),
        ("[dns]\nservers = ['dns.example']", "in `servers`"),
        ("[dns]\ntrust_anchors = 'tls.pem'", "DNSKEY"),
        ("[tls]\nextra_roots = 'absent.pem'", "absent.pem"),
        ("[cache]\nmax_size = 'lots'", "line 2"),
    ];
    for (text, cause) in mistakes {
        sandbox.write("config.toml", text);
        sandbox.picodesk(["apps", "list"]).run().refused(cause);
    }
    let text = "\u{feff}isolation = \"Auto\"\r\n[cache]\r\nmax_size = \"2 gib\"\r\n[storage]\r\nquota = \"1 GiB\"\r\n";
    sandbox.write("config.toml", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(sandbox.picodesk(["cache", "stats", "--json"]).run().json()["max_size"], 2u64 << 30);
}

#[test]
fn files_that_are_damaged_or_from_a_newer_release_are_refused_and_left_as_they_are() {
    let (sandbox, _origin, link) = published(&[]);
    sandbox.open(&link, &[]).run().succeeded();
    let refused = |path: &str, from: &[u8], to: &[u8], cause: &str| {
        sandbox.settle();
        let sound = sandbox.read(path);
        let at = sound.windows(from.len()).position(|window| window == from).unwrap();
        let changed = [&sound[..at], to, &sound[at + from.len()..]].concat();
        sandbox.write(path, &changed);
        sandbox.open(&link, &[]).run().refused(cause);
        sandbox.settle();
        assert!(sandbox.read(path) == changed);
        sandbox.write(path, sound);
    };
    refused("home/host.key", b"key-1:", b"key-2:", "newer Picodesk");
    refused("home/host.key", b"\n", b"0\n", "damaged");
    refused("home/apps/demo.test/app", b"\"format\":1", b"\"format\":2", "newer Picodesk");
    refused(
        "home/apps/demo.test/app",
        b"PICOBOOT\x01\0\x01\0",
        b"PICOBOOT\x01\0\0\0",
        "signature does not match",
    );
    assert_eq!(sandbox.open(&link, &[]).run().text(), "hello");

    // SQLite keeps the format's number at byte 60.
    sandbox.settle();
    std::fs::remove_file(sandbox.path("home/cache/index.sqlite-wal")).unwrap();
    std::fs::File::options()
        .write(true)
        .open(sandbox.path("home/cache/index.sqlite"))
        .unwrap()
        .write_all_at(&[0, 0, 0, 2], 60)
        .unwrap();
    let before = ["home/cache/index.sqlite", "home/cache/chunks"].map(|path| sandbox.read(path));
    sandbox.open(&link, &[]).run().refused("newer Picodesk");
    assert!(before == ["home/cache/index.sqlite", "home/cache/chunks"].map(|path| sandbox.read(path)));
}

#[test]
fn many_commands_share_one_profile_and_close_ends_only_its_app() {
    let (sandbox, origin, link) = published(&[]);
    let other = sandbox.pack("app", &origin.url, &["--name", "other"]);
    let mut apps: Vec<_> = (0..12)
        .map(|index| sandbox.open(if index < 2 { &other } else { &link }, &["script"]).start())
        .collect();
    assert!(apps.iter_mut().all(|app| app.ask("list /") == "app data tmp"));
    sandbox.picodesk(["close", "pico://demo.test/other"]).run().succeeded();
    sandbox.picodesk(["close", "pico://demo.test/other"]).run().refused("not running");
    assert!(apps[2..].iter_mut().all(|app| app.ask("list /") == "app data tmp"));
    assert_eq!(
        apps.iter_mut().map(|app| app.finish().unwrap()).collect::<Vec<_>>(),
        [[143; 2].as_slice(), &[0; 10]].concat()
    );
    sandbox.settle();
}

#[test]
fn auto_picks_kvm_exactly_where_it_works() {
    let sandbox = Sandbox::default();
    let mut nursery = std::process::Command::new(pico_e2e::built("release/picodesk-nursery"));
    nursery.arg("__nursery");
    let works = pico_probe::probe_kvm(nursery).is_ok();
    assert!(works || pico_e2e::sandbox::isolation() != "kvm");
    let mut app = crate::run::probe(&sandbox, &["--isolation", "auto"], &["script"]).start();
    app.ask("list /");
    let maps = |pid: i32| std::fs::read_to_string(format!("/proc/{pid}/maps")).unwrap();
    let helpers = pico_e2e::process::children(app.child.id().cast_signed());
    assert_eq!(helpers.into_iter().any(|pid| maps(pid).contains("kvm-vcpu")), works);
    let report = sandbox.picodesk(["doctor", "--json", "--isolation", "auto"]).run().json();
    assert_eq!(report["isolation"], if works { "kvm" } else { "process" });
    if !works {
        crate::run::probe(&sandbox, &["--isolation", "kvm"], &[])
            .run()
            .refused("KVM isolation was asked for");
    }
}
