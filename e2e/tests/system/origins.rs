//! Origins and networks as they really are.

use crate::{published, sum};
use pico_e2e::origin::{Fate, Origin, Response, read_head};
use pico_e2e::process::{Run, free_port};
use pico_e2e::{forge, noise};
use std::collections::HashSet;
use std::io::{self, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, mpsc};

#[test]
fn an_app_arrives_whole_through_every_kind_of_awkward_host() {
    let file = noise(1, 6 << 20);
    let (sandbox, origin, link) = published(&[("big", &file)]);
    let fetch = |case: &str| {
        sandbox.forget();
        origin.take_log();
        sandbox.picodesk(["cache", "fetch", &link]).run().succeeded();
        assert_eq!(sandbox.open(&link, &["sum", "/app/big"]).run().text(), sum(&file), "{case}");
        origin.take_image_bytes()
    };
    let honest = fetch("honest");

    let mirror = Origin::serve(&sandbox);
    let url = mirror.url.clone();
    origin.misbehave(move |request, response| {
        *response = Response::plain(302, &format!("Location: {url}{}", request.path))
    });
    assert_eq!((fetch("redirects"), mirror.take_image_bytes()), (0, honest), "ranges survive a redirect");

    let files = origin.clone();
    origin.misbehave(move |request, response| *response = files.file(&request.path, None));
    fetch("ignores Range");
    let files = origin.clone();
    origin.misbehave(move |request, response| {
        *response = files.file(&request.path, request.range.clone().map(|range| range.start / 2..range.end))
    });
    fetch("sends more than the range");
    let files = origin.clone();
    origin.misbehave(move |request, response| {
        *response = files.file(&request.path, request.range.clone().map(|range| range.start + 1..range.end))
    });
    fetch("sends another range");
    origin.misbehave(|request, response| response.body.rotate_left(request.range.is_some().into()));
    fetch("sends other bytes than it says");

    origin.misbehave(|_, response| {
        response.fate = if response.body.len() > 700_000 { Fate::Cut(700_000) } else { Fate::Whole }
    });
    assert!(fetch("cuts connections") < 2 * honest, "it resumed, and didn't start again");

    for status in [429, 503] {
        let seen = Mutex::new(HashSet::new());
        origin.misbehave(move |request, response| {
            if seen.lock().unwrap().insert((request.path.clone(), request.range.clone())) {
                *response = Response::plain(status, "Retry-After: 0");
            }
        });
        assert_eq!(fetch("is busy at first"), honest);
    }

    origin.misbehave(|request, response| {
        response.status = if request.no_cache { response.status } else { 404 }
    });
    fetch("has a CDN that remembers a 404");
}

#[test]
fn an_origin_that_is_down_silent_or_busy_is_named_as_the_cause() {
    let (sandbox, origin, link) = published(&[]);
    sandbox
        .open(&link.replace(&origin.port.to_string(), &free_port().to_string()), &[])
        .run()
        .refused("can't connect to 127.0.0.1");
    origin.misbehave(|_, response| *response = Response::plain(503, "Retry-After: 86400"));
    sandbox.open(&link, &[]).run().refused("status 503");
    origin.misbehave(|request, response| {
        response.fate = if request.path.starts_with("packs") { Fate::Silent } else { Fate::Whole }
    });
    sandbox.open(&link, &[]).run().refused("did not answer");
}

#[test]
fn an_origin_that_never_even_shakes_hands_is_named_as_the_cause() {
    let (sandbox, origin, link) = published(&[]);
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    sandbox
        .open(&link.replace(&origin.port.to_string(), &mute.local_addr().unwrap().port().to_string()), &[])
        .run()
        .refused("did not answer");
}

#[test]
fn a_captive_portal_is_recognised_and_spoils_nothing() {
    let (sandbox, origin, link) = published(&[]);
    origin.misbehave(|_, response| {
        *response = Response { body: b"\n<html>Sign in</html>".into(), ..Response::plain(200, "") }
    });
    sandbox.open(&link, &[]).run().refused("sign in");
    origin.misbehave(|_, response| *response = Response::plain(302, "Location: http://127.0.0.1:1/login"));
    sandbox.open(&link, &[]).run().refused("sign-in page");
    let impostor = Origin::serve(&pico_e2e::sandbox::Sandbox::default());
    sandbox.open(&link.replace(&origin.url, &impostor.url), &[]).run().refused("certificate");
    origin.behave();
    assert_eq!(sandbox.open(&link, &[]).run().text(), "hello");
}

#[test]
fn the_proxy_in_the_environment_is_used_with_its_password_and_its_exceptions() {
    let (sandbox, origin, link) = published(&[]);
    let (proxy, (note, heads), port) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel(), origin.port);
    let url = format!("http://me:p%40ss@{}", proxy.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in proxy.incoming().flatten() {
            let _ = note.send(read_head(&mut BufReader::new(&client)).unwrap());
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            for (mut from, mut to) in
                [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
            {
                std::thread::spawn(move || io::copy(&mut from, &mut to));
            }
        }
    });
    assert_eq!(
        sandbox.open(&link, &[]).env("https_proxy", &url).env("NO_PROXY", "a.test, 127.0.0.0/8").run().text(),
        "hello"
    );
    assert!(heads.try_recv().is_err());
    sandbox.forget();
    // Only the proxy knows where this name is.
    assert_eq!(
        sandbox.open(&link.replace("127.0.0.1", "origin.test"), &[]).env("HTTPS_PROXY", &url).run().text(),
        "hello"
    );
    let head = heads.recv().unwrap();
    assert!(
        head.starts_with(&format!("CONNECT origin.test:{port} ")) && head.contains("Basic bWU6cEBzcw=="),
        "{head}"
    );
}

#[test]
fn an_address_that_is_not_allowed_is_not_reached_even_by_a_redirect() {
    let (sandbox, origin, link) = published(&[]);
    let forbidden = TcpListener::bind("127.0.0.2:0").unwrap();
    let address = forbidden.local_addr().unwrap();
    for host in ["127.0.0.2", "2130706434", "[::ffff:127.0.0.2]"] {
        sandbox
            .open(&link.replace(&origin.url, &format!("https://{host}:{}/", address.port())), &[])
            .run()
            .refused("not a public address");
    }
    origin.misbehave(move |_, response| {
        *response = Response::plain(307, &format!("Location: https://{address}/"))
    });
    sandbox.open(&link, &[]).run().refused("not a public address");
    forbidden.set_nonblocking(true).unwrap();
    assert!(forbidden.accept().is_err());
}

#[test]
fn neighbouring_ranges_are_merged_and_several_requests_are_in_flight() {
    let (sandbox, origin, link) = published(&[("big", &noise(1, 8 << 20))]);
    let manifest = forge::manifest(&sandbox.path("site"), "app");
    let recipe = forge::recipe(&sandbox.path("site"), manifest.part(pico_image::Role::Files).unwrap());
    // The first is not answered until a second is asked for.
    let (pair, arrivals) = (std::sync::Barrier::new(2), AtomicUsize::new(0));
    let packs: Vec<_> = recipe.packs.iter().map(|pack| pack.path()).collect();
    let held = packs.clone();
    origin.misbehave(move |request, _| {
        if held.contains(&request.path) && arrivals.fetch_add(1, Ordering::SeqCst) < 2 {
            pair.wait();
        }
    });
    sandbox.picodesk(["cache", "fetch", &link]).run().succeeded();
    assert!(
        origin.take_log().iter().filter(|served| packs.contains(&served.path)).count()
            <= recipe.runs.len() / 2
    );
}
