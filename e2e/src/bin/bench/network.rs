//! TCP through the uplink, beside a native program behind slirp4netns; and what many launches leave behind.

use crate::Row;
use crate::timing::sample;
use pico_e2e::origin::Origin;
use pico_e2e::process::{self, Run, eventually};
use pico_e2e::sandbox::Sandbox;
use pico_e2e::{app, traffic};
use std::io::{self, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::time::{Duration, Instant};

/// The argument that makes this program slirp4netns's client.
pub const PEER: &str = "__behind-slirp";
const SIZE: usize = 512 << 20;
const ROUNDS: usize = 11;
/// Where slirp4netns shows the host's loopback.
const GATEWAY: &str = "10.0.2.2";

pub fn throughput() -> Vec<Row> {
    let (sandbox, listener) = (Sandbox::default(), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut peer = Command::new("unshare");
    let peer =
        peer.args(["--map-root-user", "--net"]).arg(std::env::current_exe().unwrap()).arg(PEER).start();
    peer.line();
    // With the largest packets that it takes, it is at its fastest.
    let _slirp = Command::new("slirp4netns")
        .args(["--configure", "--mtu=65520", &peer.child.id().to_string(), "tap0"])
        .start();
    let mut sides =
        [(sandbox.picodesk(["run", "--net"]).arg(app("caller")).start(), "127.0.0.1"), (peer, GATEWAY)];
    let mut compare = |(case, is_upload): (&str, bool)| {
        let [ours, slirp] = sample(ROUNDS, |side| {
            let (client, host) = &mut sides[side];
            let server = format!("{host}:{}", listener.local_addr().unwrap().port());
            client.say(&if is_upload { format!("pour {server} {SIZE}") } else { format!("drain {server}") });
            let (mut stream, start) = (listener.accept().unwrap().0, Instant::now());
            if !is_upload {
                traffic::pour(&mut stream, SIZE).and_then(|()| stream.shutdown(Shutdown::Write)).unwrap();
            }
            let (received, time) = (traffic::drain(&mut stream).unwrap(), start.elapsed());
            assert_eq!(
                (received, client.line()),
                if is_upload { (SIZE, "done".into()) } else { (0, SIZE.to_string()) }
            );
            time
        });
        ours.row(case).against("slirp4netns", slirp.median(), Some(2.0))
    };
    [("Sending 512 MiB over TCP", true), ("Receiving 512 MiB over TCP", false)].map(&mut compare).into()
}

/// Obeys the same two lines as `caller`, with the same checks.
pub fn behind_slirp() {
    println!("walled in");
    for line in io::stdin().lines().map(Result::unwrap) {
        let mut stream = eventually("slirp4netns", || TcpStream::connect(line.split(' ').nth(1)?).ok());
        if line.starts_with("pour") {
            traffic::pour(&mut stream, SIZE).map(|()| println!("done")).unwrap();
            continue;
        }
        let (mut bytes, mut size) = (vec![0; 128 << 10], 0);
        while let count @ 1.. = stream.read(&mut bytes).unwrap() {
            assert!([0, count - 1].iter().all(|&index| usize::from(bytes[index]) == (size + index) % 251));
            size += count;
        }
        println!("{size}");
    }
}

pub fn crowd() -> Vec<Row> {
    let sandbox = Sandbox::default();
    let (origin, server) = (Origin::serve(&sandbox), traffic::serve("127.0.0.1:0", traffic::shout));
    let link = sandbox.pack(app("caller"), &origin.url, &[]);
    let launch = || {
        let mut app = sandbox.open(&link, &[]).start();
        assert_eq!(app.ask(&format!("hold {server} 1")), "1");
        app
    };
    let _keeper = launch();
    let memory_after = |launches: usize| {
        (0..launches).for_each(|_| drop(launch()));
        std::thread::sleep(Duration::from_secs(2));
        sandbox.processes().iter().map(|&pid| process::kibibytes(pid, "RssAnon")).sum::<u64>() as f64
    };
    let (before, after) = (memory_after(200), memory_after(2000));
    let row = Row::new("Private memory of the core and its helpers, after 2,000 more launches", "KiB", after);
    vec![row.against("that after the first 200", before, Some(1.1))]
}
