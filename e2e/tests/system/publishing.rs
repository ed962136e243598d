//! The publisher's commands.

use crate::{published, sum};
use pico_e2e::origin::{Origin, Response};
use pico_e2e::process::{Run, eventually, free_port};
use pico_e2e::sandbox::Sandbox;
use pico_e2e::{built, noise};
use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

const PACK: [&str; 7] = ["pack", "--key", "key", "--host", "demo.test", "--out", "site"];

#[test]
fn a_key_is_private_and_never_overwritten() {
    let sandbox = Sandbox::default();
    let key = sandbox.read("key");
    assert_eq!(fs::metadata(sandbox.path("key")).unwrap().permissions().mode() & 0o777, 0o600);
    sandbox.picodesk(["keygen", "key"]).run().refused("never overwritten");
    assert_eq!(sandbox.read("key"), key);
    let record =
        |file: &str| sandbox.picodesk(["dns-record", "--host", "Bücher.Example.", "--key", file]).run();
    assert!(record("key").text().starts_with("_pico.xn--bcher-kva.example. 3600 IN TXT \"v=pico1; k="));
    sandbox.write("windows", format!("\u{feff}{}", String::from_utf8_lossy(&key).replace('\n', " \r\n")));
    assert_eq!(record("windows").text(), record("key").text());
    sandbox.write("cut", &key[..key.len() - 5]);
    record("cut").refused("damaged");
    sandbox.write("newer", String::from_utf8_lossy(&key).replace("key-1:", "key-2:"));
    record("newer").refused("newer Picodesk");
}

#[test]
fn the_same_input_gives_the_same_site() {
    let (sandbox, origin, _) = published(&[("b/é x", b"1"), ("a", &noise(1, 100_000))]);
    fs::rename(sandbox.path("site"), sandbox.path("first")).unwrap();
    sandbox.write("app/pico.toml", "\u{feff}name = \"App\"\r\nmodule = 'app.wasm'\r\nfiles = '.\\files'\r\n");
    sandbox.pack("app", &origin.url, &[]);
    Command::new("diff").args(["-r", "first", "site"]).current_dir(sandbox.path("")).run().succeeded();
}

#[test]
fn mistakes_in_a_source_are_named_and_nothing_private_is_packed() {
    let sandbox = Sandbox::default();
    let pack = || sandbox.picodesk(PACK).arg("app").run();
    sandbox.source("app", &[("note", b"")]);
    symlink(sandbox.path("tls.key"), sandbox.path("app/files/leak")).unwrap();
    pack().refused("leads out of the app's files");
    sandbox.source("app", &[("backup", &sandbox.read("key"))]);
    pack().refused("is a publisher key");
    sandbox.write("app/pico.toml", "name = 'app'\ntitel = 'App'");
    pack().refused("line 2");
    sandbox.write("app/pico.toml", "name = 'my app'\nmodule = 'app.wasm'");
    pack().refused("not an app name");
    sandbox.write("app/pico.toml", "name = 'app'\ntitle = '<script>'");
    pack().succeeded();
    assert!(String::from_utf8(sandbox.read("site/app.html")).unwrap().contains("<h1>&lt;script&gt;</h1>"));
    fs::remove_file(sandbox.path("key")).unwrap();
    sandbox.picodesk(["keygen", "key"]).run().succeeded();
    pack().refused("signed with another key");
}

#[test]
fn serve_makes_a_whole_deployment_on_loopback() {
    let (sandbox, ..) = published(&[]);
    let _server = sandbox
        .picodesk([
            "serve",
            "site",
            "--key",
            "key",
            "--host",
            "demo.test",
            "--config-out",
            "served/a \"b\".toml",
        ])
        .start();
    eventually("the config", || sandbox.path("served/a \"b\".toml").exists().then_some(()));
    assert_eq!(
        sandbox
            .picodesk(["open", "pico://demo.test/app", "--headless", "--config", "served/a \"b\".toml"])
            .run()
            .text(),
        "hello"
    );
    assert_eq!(sandbox.picodesk(["apps", "list", "--json"]).run().json()[0]["verified_by"], "dnssec");
}

/// Publishes a series of releases while a client launches afresh, again and again.
fn publish_under_a_client(sandbox: &Sandbox, origin: &Origin, publish: &(dyn Fn() -> Command + Sync)) {
    let files: Vec<_> = (0..3).map(|seed| noise(seed, 5 << 20)).collect();
    let (client, mut link) = (Sandbox::default(), String::new());
    client.write("tls.pem", sandbox.read("tls.pem"));
    let launch = |link: &str| {
        // A store may stall while it adds a volume. That is no part of a release being whole.
        let attempt = || {
            client.forget();
            Some(client.open(link, &["sum", "/app/big"]).run())
                .filter(|ran| !ran.stderr.contains("did not answer"))
        };
        eventually("the store to answer", attempt).text()
    };
    for (index, file) in files.iter().enumerate() {
        sandbox.source("app", &[("big", file)]);
        link = sandbox.pack("app", &origin.url, &["--keep", "1"]);
        std::thread::scope(|scope| {
            let upload = scope.spawn(|| publish().run().succeeded());
            while index > 0 && !upload.is_finished() {
                assert!([sum(&files[index - 1]), sum(file)].contains(&launch(&link)));
            }
        });
        assert_eq!(launch(&link), sum(file));
    }
    assert_eq!(publish().arg("--json").run().json()["uploaded"], 0);
    fs::remove_dir_all(sandbox.path("site")).unwrap();
    sandbox.source("app", &[("big", b"from a checkout that knows nothing")]);
    sandbox.pack("app", &origin.url, &[]);
    publish().run().refused("is published at release 3");
    assert_eq!(launch(&link), sum(&files[2]));
}

#[test]
fn publishing_to_a_folder_gives_the_old_release_or_the_new_one_whole() {
    let sandbox = Sandbox::default();
    let origin = Origin::serve_folder(&sandbox, "live");
    publish_under_a_client(&sandbox, &origin, &|| sandbox.picodesk(["publish", "site", "live"]));

    // A publish that fails halfway has not touched the boot block.
    let (sandbox, ..) = published(&[]);
    let pack = fs::read_dir(sandbox.path("site/packs")).unwrap().next().unwrap().unwrap().file_name();
    fs::create_dir_all(sandbox.path("live/packs").join(pack).join("in the way")).unwrap();
    sandbox.picodesk(["publish", "site", "live"]).run().refused("can't upload");
    assert!(!sandbox.path("live/app.boot").exists());
}

/// One request to SeaweedFS, whose anonymous user may read.
fn http(port: u16, request: &str) -> Option<Response> {
    let (mut stream, mut reply) = (TcpStream::connect(("127.0.0.1", port)).ok()?, Vec::new());
    stream
        .write_all(format!("{request}\r\nHost: 127.0.0.1\r\n\r\n").as_bytes())
        .and_then(|()| stream.read_to_end(&mut reply))
        .ok()?;
    let split = reply.windows(4).position(|window| window == b"\r\n\r\n")?;
    let head = str::from_utf8(&reply[..split]).ok()?;
    let headers = head
        .lines()
        .filter(|line| line.starts_with("Content-Range") || line.starts_with("Cache-Control"))
        .map(String::from)
        .collect();
    Some(Response {
        status: head.split(' ').nth(1)?.parse().ok()?,
        headers,
        body: reply[split + 4..].into(),
        ..Response::default()
    })
}

#[test]
fn publishing_to_a_real_s3_store_gives_the_old_release_or_the_new_one_whole() {
    let sandbox = Sandbox::default();
    let users = r#"{"identities": [{"name": "anonymous", "actions": ["Read"]},
        {"name": "publisher", "credentials": [{"accessKey": "id", "secretKey": "secret"}], "actions": ["Admin", "Read", "Write", "List"]}]}"#;
    sandbox.write("weed/users.json", users);
    let [master, volume, filer, s3] = [(); 4].map(|()| free_port());
    let weed = |arguments: &str| {
        let mut command = Command::new(built("programs/seaweedfs/env/bin/weed"));
        command.current_dir(sandbox.path("weed")).env_clear().args(arguments.split(' '));
        command
    };
    let ports = format!(
        "-master.port={master} -volume.port={volume} -filer.port={filer} -s3.port={s3} -s3.port.iceberg=0"
    );
    let options = "-ip=127.0.0.1 -ip.bind=127.0.0.1 -dir=. -master.telemetry=false -master.volumeSizeLimitMB=64 -volume.minFreeSpace=0";
    let _store =
        weed(&format!("server {options} {ports} -s3 -s3.config=users.json")).start().listening_on(s3);
    weed(&format!("shell -master=127.0.0.1:{master}")).feed(b"s3.bucket.create -name apps\n").succeeded();

    // The origin is a CDN in front of the bucket.
    let origin = Origin::serve(&sandbox);
    origin.misbehave(move |request, response| {
        let range = request
            .range
            .iter()
            .map(|range| format!("\r\nRange: bytes={}-{}", range.start, range.end - 1))
            .collect::<String>();
        *response = http(s3, &format!("GET /apps/under/here/{} HTTP/1.0{range}", request.path)).unwrap();
    });
    let publish = || {
        let mut command = sandbox.picodesk(["publish", "site", "s3://apps/under/here/"]);
        command
            .env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{s3}"))
            .envs([("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "secret")]);
        command
    };
    publish_under_a_client(&sandbox, &origin, &publish);
    assert_eq!(
        http(s3, "GET /apps/under/here/app.boot HTTP/1.0").unwrap().headers,
        ["Cache-Control: no-cache"]
    );
    publish().env("AWS_SECRET_ACCESS_KEY", "wrong").run().refused("403");
}
