//! TCP and UDP through the uplink.

use crate::{NO_NETWORK, REFUSED, RESET, local, published};
use pico_e2e::process::{self, Run, eventually};
use pico_e2e::sandbox::Sandbox;
use pico_e2e::{app, traffic};
use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::time::Duration;

const ANY: &str = "127.0.0.1:0";

fn listener() -> (TcpListener, std::net::SocketAddr) {
    let listener = TcpListener::bind(ANY).unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

#[test]
fn a_local_module_has_a_network_only_if_asked_and_refusals_are_prompt() {
    let (sandbox, server, closed) =
        (Sandbox::default(), traffic::serve(ANY, traffic::shout), process::free_port());
    let mut offline = local(&sandbox, &[]);
    for line in [format!("ask {server} hi"), format!("tell {server} hi"), "look-up origin.test".into()] {
        assert_eq!(offline.ask(&line), NO_NETWORK);
    }
    let mut app = local(&sandbox, &["--net"]);
    assert_eq!(app.ask(&format!("ask {server} half-closed")), "HALF-CLOSED");
    assert_eq!(app.ask(&format!("ask 127.0.0.1:{closed} hi")), REFUSED);
    assert_eq!(app.ask(&format!("tell 127.0.0.1:{closed} hi")), REFUSED);
    assert_eq!(app.ask("look-up no%20such"), "error: Invalid argument (os error 28)");
    assert_eq!(app.ask("find pico://demo.test/app"), "error: Not supported (os error 58)");
}

#[test]
fn datagrams_of_any_size_go_out_and_only_replies_come_back() {
    let (sandbox, [server, stranger]) = (Sandbox::default(), [ANY; 2].map(|at| UdpSocket::bind(at).unwrap()));
    let (mut app, mut bytes) = (local(&sandbox, &["--net"]), vec![0; 1 << 16]);
    // More than may be open at once, since each has a port of its own.
    for size in (0..300).chain([65_507]) {
        app.say(&format!("tell {} {}", server.local_addr().unwrap(), "x".repeat(size)));
        let (length, from) = server.recv_from(&mut bytes).unwrap();
        stranger.send_to(b"a stranger's", from).and_then(|_| server.send_to(&bytes[..length], from)).unwrap();
        assert!(app.line() == "x".repeat(size), "{size} bytes");
    }
    let nat = process::children(app.child.id().cast_signed())
        .into_iter()
        .find(|&pid| process::has_word(pid, "cmdline", "__nat"));
    assert!((256..280).contains(&process::descriptors(nat.unwrap())));
}

#[test]
fn all_that_is_written_arrives_even_if_the_app_exits_at_once() {
    let (sandbox, _origin, [link]) = published(["app"]);
    let ((listener, address), size) = (listener(), 20_000_003);
    let mut app = sandbox.open(&link, &["pour", &address.to_string(), &size.to_string()]).start();
    assert_eq!(traffic::drain(&mut listener.accept().unwrap().0).unwrap(), size);
    assert_eq!(app.finish(), Some(0));
    let source = traffic::serve(ANY, move |mut stream| traffic::pour(&mut stream, size).unwrap());
    assert_eq!(sandbox.open(&link, &["drain", &source.to_string()]).run().text(), size.to_string());
}

#[test]
fn a_side_that_does_not_read_holds_the_other_back_and_nobody_else() {
    let (sandbox, (listener, address)) = (Sandbox::default(), listener());
    let (mut app, server) = (local(&sandbox, &["--net"]), traffic::serve(ANY, traffic::shout));
    assert_eq!(app.ask(&format!("hold {address} 2")), "2");
    let [mut unread, mut unwritten] = [(); 2].map(|()| listener.accept().unwrap().0);
    let stuffed: usize = app.ask("stuff").parse().unwrap();
    assert!((500_000..32 << 20).contains(&stuffed), "{stuffed}");
    unread.set_write_timeout(Some(Duration::from_millis(500))).unwrap();
    assert_eq!(traffic::pour(&mut unread, 64 << 20).unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(app.ask(&format!("ask {server} still")), "STILL");
    assert_eq!(traffic::drain(&mut unwritten).unwrap(), stuffed);
}

#[test]
fn a_connection_that_breaks_never_looks_complete_from_either_end() {
    let (sandbox, _origin, [link]) = published(["app"]);
    let ((listener, address), mut keeper) = (listener(), sandbox.open(&link, &[]).start());
    assert_eq!(keeper.ask(&format!("hold {address} 1")), "1");
    let mut stream = listener.accept().unwrap().0;
    stream.write_all(b"half of it").unwrap();
    rustix::net::sockopt::set_socket_linger(&stream, Some(Duration::ZERO)).unwrap();
    drop(stream);
    assert_eq!(keeper.ask("hear"), RESET);

    let before = sandbox.containers();
    let mut doomed = sandbox.open(&link, &[]).start();
    assert_eq!(doomed.ask(&format!("hold {address} 1")), "1");
    sandbox.containers().into_iter().filter(|pid| !before.contains(pid)).for_each(process::kill);
    assert_eq!(listener.accept().unwrap().0.read(&mut [0]).unwrap_err().kind(), ErrorKind::ConnectionReset);
}

#[test]
fn each_app_has_a_limit_of_its_own_and_gets_closed_connections_back() {
    let (sandbox, _origin, [link]) = published(["app"]);
    let server = traffic::serve(ANY, traffic::shout);
    let [mut greedy, mut other] = [(); 2].map(|()| sandbox.open(&link, &[]).start());
    assert_eq!(
        greedy.ask(&format!("hold {server} 300")),
        "256, then No buffer space available (os error 42)"
    );
    assert_eq!(other.ask(&format!("ask {server} room")), "ROOM");
    assert_eq!(greedy.ask("let-go"), "256");
    eventually("room", || (greedy.ask(&format!("ask {server} again")) == "AGAIN").then_some(()));
    (0..1500).for_each(|_| assert_eq!(greedy.ask(&format!("ask {server} many")), "MANY"));
    let nat = sandbox.helpers("__nat")[0];
    eventually("the sockets to close", || (process::descriptors(nat) < 16).then_some(()));
}

#[test]
fn floods_that_the_app_leaves_unread_stall_neither_its_paging_nor_another_connection() {
    let sandbox = Sandbox::default();
    let source = traffic::serve(ANY, |mut stream| _ = traffic::pour(&mut stream, 3 << 20));
    let origin = pico_e2e::origin::Origin::serve(&sandbox);
    // With its start-up recorded, the code for each later command comes by page faults.
    let link = sandbox.pack(app("caller"), &origin.url, &["--record-startup"]);
    let mut app = sandbox.open(&link, &[]).start();
    assert_eq!(app.ask(&format!("hold {source} 20")), "20");
    assert_eq!(app.ask(&format!("drain {source}")), (3 << 20).to_string());
}
