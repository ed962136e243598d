use crate::rig::{beside_a_neighbour, isolation};
use pico_abi::{BufferId, Child};
use pico_e2e::process::Run;
use pico_jail::wire::{Operation, Request};
use pico_kernel::{Exit, Isolation};
use std::io::{Read, Write};
use zerocopy::IntoBytes;

const POWERS: [&str; 11] = [
    "parent",
    "clock",
    "random",
    "key",
    "attest",
    "uplink",
    "shell",
    "cache",
    "anchor",
    "spawn",
    "forged key",
];

#[test]
fn a_child_has_only_what_its_parent_grants_and_the_family_shares_one_limit() {
    beside_a_neighbour(|rig, neighbour| {
        // Only a guest that runs natively can get round its monitor.
        let request = Request { operation: Operation::AppKey, number: 0, buffer: BufferId::NONE };
        let forged = if isolation() == Isolation::Process { request.as_bytes() } else { &[] };
        let parent = rig.start("parent", &[&neighbour.container.address.0, forged].concat());
        let powers = || {
            let bits = parent.hear();
            POWERS
                .into_iter()
                .enumerate()
                .filter(|(bit, _)| bits >> bit & 1 == 1)
                .map(|(_, name)| name)
                .collect::<Vec<_>>()
        };
        assert_eq!(powers(), ["parent"]);
        assert_eq!(powers(), [&POWERS[..6], &POWERS[10..][..usize::from(!forged.is_empty())]].concat());
        assert_eq!(parent.exit(), Exit::Status(0));
    });
}

#[test]
fn a_parent_can_have_only_so_many_children() {
    beside_a_neighbour(|rig, _| {
        // With room for all, or one that was ended for its memory would make way for another.
        let parent = rig.start_limited("breed", &[], 1 << 30);
        assert_eq!(parent.hear(), Child::MAX as u64);
        assert_eq!(parent.exit(), Exit::Status(0));
    });
}

#[test]
fn the_example_server_answers_from_containers_and_outlives_one_that_crashes() {
    let server =
        std::process::Command::new(pico_e2e::built("release/examples/http")).arg("127.0.0.1:0").start();
    let url = server.line();
    let get = |path: &str| {
        let mut stream = std::net::TcpStream::connect(&url["http://".len()..]).unwrap();
        let mut response = String::new();
        write!(stream, "GET {path} HTTP/1.1\r\nHost: x\r\n\r\n")
            .and_then(|()| stream.read_to_string(&mut response))
            .unwrap();
        (response[9..12].to_owned(), response.split_once("\r\n\r\n").unwrap().1.to_owned())
    };
    assert_eq!(get("/hello-z"), ("200".into(), "/HELLO-Z".into()));
    let (status, cause) = get("/boom!");
    assert!(status == "500" && cause.starts_with("it crashed at"), "{cause}");
    assert_eq!(get("/again").1, "/AGAIN");
}
