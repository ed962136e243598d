//! Timeouts on sockets, and `pico-http`.

use pico_e2e::app;
use pico_e2e::nginx::Nginx;
use pico_e2e::origin::{Fate, Origin, Response};
use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;
use std::io::Write;
use std::net::{TcpListener, UdpSocket};
use std::process::Command;
use std::sync::{Arc, Barrier};

fn requester(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    sandbox.write("roots/tls.pem", sandbox.read("tls.pem"));
    let mut command = sandbox.picodesk(["run", "--net", "--dir-ro", "roots::/roots"]);
    command.arg(app("requester")).arg("--").args(arguments);
    command
}

#[test]
fn a_socket_that_has_timed_out_can_still_be_used() {
    let sandbox = Sandbox::default();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let app = requester(&sandbox, &["timeouts", &listener.local_addr().unwrap().to_string()]).start();
    let (mut peer, _) = listener.accept().unwrap();
    assert_eq!(app.line(), "[Some(TimedOut), Some(TimedOut), Some(TimedOut), Some(TimedOut)]");
    peer.write_all(&[7]).unwrap();
    assert_eq!(app.line(), "7");
}

#[test]
fn an_app_takes_input_while_a_server_keeps_it_waiting() {
    let sandbox = Sandbox::default();
    sandbox.write("site/page", "at last");
    let origin = Origin::serve(&sandbox);
    let meeting = Arc::new(Barrier::new(2));
    let servers_side = meeting.clone();
    origin.misbehave(move |_, _| {
        servers_side.wait();
        servers_side.wait();
    });
    let mut app = requester(&sandbox, &["chat", &format!("{}page", origin.url)]).start();
    meeting.wait();
    assert_eq!(app.ask("still here"), "still here");
    meeting.wait();
    assert_eq!(app.line(), "at last");
}

#[test]
fn an_app_takes_input_while_a_name_is_looked_up() {
    let sandbox = Sandbox::default();
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    sandbox.configure(silent.local_addr().unwrap(), "");
    let mut app = requester(&sandbox, &["chat", "https://origin.test/"]).start();
    silent.recv(&mut [0; 512]).unwrap();
    assert_eq!(app.ask("still here"), "still here");
}

#[test]
fn requests_reach_nginx_and_its_chunks_and_redirects_are_understood() {
    let sandbox = Sandbox::default();
    sandbox.write("site/chunked.html", "one <!--# echo var=\"request_method\" --> two");
    let lines = "ssi on; location /post { return 200 '$request_method $content_length'; } \
                 location /moved { return 303 /chunked.html; } location /loop { return 302 /loop; } \
                 location /plain { return 301 http://127.0.0.1/; }";
    let nginx = Nginx::serve_with(&sandbox, &sandbox.path("site"), "", lines);
    let url = |path: &str| format!("https://127.0.0.1:{}/{path}", nginx.port);
    let ask = |arguments: &[&str]| requester(&sandbox, arguments).run().text();
    assert_eq!(ask(&["post", &url("post"), "héllo"]), "200 POST 6");
    assert_eq!(ask(&["post", &url("post"), ""]), "200 POST 0");
    assert_eq!(ask(&["post", &url("moved"), "text"]), "200 one GET two");
    assert!(ask(&["get", &url("absent")]).starts_with("404 <html>"));
    assert_eq!(ask(&["get", &url("loop")]), "Other: there were more than 10 redirects");
    assert_eq!(ask(&["get", &url("plain")]), "InvalidInput: \"http://127.0.0.1/\" is not an https:// URL");
}

#[test]
fn a_server_that_misbehaves_gives_an_error_that_names_the_cause() {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    origin.misbehave(|request, response| {
        let fate = match request.path.as_str() {
            "silent" => Fate::Silent,
            "cut" => Fate::Cut(10),
            _ => Fate::Whole,
        };
        let header =
            if request.path == "head" { format!("Long: {}", "x".repeat(100_000)) } else { String::new() };
        *response = Response { body: vec![b'x'; 2 << 20], fate, ..Response::plain(200, &header) };
    });
    for (path, cause) in [
        ("silent", "did not answer for 2s"),
        ("cut", "the download was cut short"),
        ("long", "longer than the limit of 1048576 bytes"),
        ("head", "headers are over 64 KiB"),
    ] {
        let said = requester(&sandbox, &["strict", &format!("{}{path}", origin.url)]).run().text();
        assert!(said.contains(cause), "{path}: {said:.200}");
    }
    let closed = format!("https://127.0.0.1:{}/", pico_e2e::process::free_port());
    assert!(
        requester(&sandbox, &["get", &closed])
            .run()
            .text()
            .starts_with("ConnectionRefused: can't connect to")
    );
}
