//! Apps that find each other.

use crate::{NO_NETWORK, REFUSED, RESET, permit, published, with_query};
use pico_e2e::process::{Run, Running};

const NOT_FOUND: &str = "error: No such file or directory (os error 44)";

/// Its address; and its id and link, as others see them.
fn find(app: &mut Running, link: &str) -> (String, String) {
    let found = app.ask(&format!("find {link}"));
    let (address, identity) = found.split_once(' ').filter(|_| found.starts_with("fd70:")).expect(&found);
    (format!("[{address}]"), identity.into())
}

#[test]
fn an_app_is_started_once_and_knows_who_calls_by_tcp_and_udp() {
    let (sandbox, _origin, [link, server]) = published(["app", "server"]);
    let [mut app, mut rival] = [(); 2].map(|()| sandbox.open(&link, &[]).start());
    let serving = with_query(&server, "serve");
    rival.say(&format!("find {serving}"));
    let (address, identity) = find(&mut app, &serving);
    assert!(identity.ends_with(&format!(" {server}")) && rival.line().ends_with(&identity), "{identity}");
    assert_eq!(sandbox.containers().len(), 3);

    let said = app.ask(&format!("ask {address}:7 hello"));
    let (me, _) = said.split_once(" said hello").expect(&said);
    assert!(
        me.ends_with(&format!(" {link}")) && me[..8] != identity[..8] && !me.starts_with("00000000"),
        "{me}"
    );
    assert_eq!(app.ask(&format!("tell {address}:7 hi")), format!("{me} said hi"));
    let with_buffer = format!("{me} said this with 3000001 bytes; sound: true; writable: false");
    assert_eq!(app.ask(&format!("tell {address}:7 this 3000001")), with_buffer);
    for verb in ["ask", "tell"] {
        assert_eq!(app.ask(&format!("{verb} {address}:8 hi")), REFUSED, "nothing listens there");
    }
}

#[test]
fn buffers_are_given_back_whether_or_not_anything_listens() {
    let (sandbox, _origin, [link, server]) = published(["app", "server"]);
    let mut app = sandbox.open(&link, &[]).start();
    let (address, _) = find(&mut app, &with_query(&server, "serve"));
    for _ in 0..600 {
        assert!(app.ask(&format!("tell {address}:7 this 10")).contains("with 10 bytes; sound: true"));
        assert_eq!(app.ask(&format!("tell {address}:8 this 10")), REFUSED);
    }
}

#[test]
fn only_the_app_that_a_link_names_is_found_and_only_while_it_may_be_reached() {
    let (sandbox, origin, [link, server]) = published(["app", "server"]);
    let serving = sandbox.open(&server, &["serve"]).start();
    assert_eq!(serving.line(), "listening");
    let (container, mut app) = (sandbox.containers()[0], sandbox.open(&link, &[]).start());
    let (address, _) = find(&mut app, &server);
    assert_eq!(
        app.ask("find pico://demo.test/server"),
        NOT_FOUND,
        "only its own link vouches for the one that runs"
    );
    app.expect_error("the app asked for demo.test/server, which failed");
    sandbox.picodesk(["keygen", "stranger"]).run().succeeded();
    let record = sandbox.picodesk(["dns-record", "--key", "stranger", "--host", "demo.test"]).run().text();
    let key = &record[record.find("k=").unwrap()..][..45];
    assert_eq!(app.ask(&format!("find pico://demo.test/server#{key}&o={}", origin.url)), NOT_FOUND);
    assert_eq!(app.ask("find https://demo.test/"), "error: Invalid argument (os error 28)");

    permit(&sandbox, &server, "off");
    assert_eq!(app.ask(&format!("ask {address}:7 hi")), NO_NETWORK);
    permit(&sandbox, &server, "internet");
    assert!(app.ask(&format!("ask {address}:7 hi")).ends_with("said hi"));
    assert_eq!(app.ask(&format!("hold {address}:7 1")), "1");
    pico_e2e::process::kill(container);
    assert_eq!(app.ask("hear"), RESET);
    assert_eq!(app.ask(&format!("tell {address}:7 hi")), NO_NETWORK);
}

#[test]
fn an_app_can_not_start_others_without_end() {
    let (sandbox, _origin, [link, brief]) = published(["app", "brief"]);
    let mut app = sandbox.open(&link, &[]).start();
    // With no input, it ends before it listens.
    (0..32).for_each(|_| assert_eq!(app.ask(&format!("find {brief}")), NOT_FOUND));
    assert_eq!(app.ask(&format!("find {brief}")), "error: No buffer space available (os error 42)");
}
