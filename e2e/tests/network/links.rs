//! Apps that open links, in a real window, with a script in place of the browser.

use crate::{DENIED, published, with_query};
use pico_e2e::process::{Run, eventually};
use pico_e2e::screen::Xvfb;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

/// `caller`, at the end of a socket.
struct Remote(BufReader<TcpStream>);

impl Remote {
    fn accept(listener: &TcpListener) -> Self {
        listener.set_nonblocking(true).unwrap();
        let stream = eventually("the app to call", || listener.accept().ok()).0;
        stream.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
        Self(BufReader::new(stream))
    }

    fn next(&mut self, holds: impl Fn(&str) -> bool) -> String {
        (&mut self.0).lines().map(Result::unwrap).find(|line| holds(line)).unwrap()
    }

    fn ask(&mut self, line: &str) -> String {
        self.0.get_ref().write_all(format!("{line}\n").as_bytes()).unwrap();
        self.next(|line| !["press", "unfocused"].contains(&line))
    }

    fn press(&mut self, screen: &Xvfb, input: &str) -> &mut Self {
        screen.input(&input.split(' ').collect::<Vec<_>>());
        self.next(|line| line == "press");
        self
    }
}

#[test]
fn only_the_focused_app_opens_a_link_and_only_once_just_after_a_press() {
    let (sandbox, _origin, [first, second, server]) = published(["first", "second", "server"]);
    let (screen, listener) = (Xvfb::start(&sandbox), TcpListener::bind("127.0.0.1:0").unwrap());
    let [first, second] =
        [first, second].map(|link| with_query(&link, &format!("remote={}", listener.local_addr().unwrap())));
    let browser = sandbox.write("bin/xdg-open", "#!/bin/sh\nprintf '%s\\n' \"$#:$1\" >>opened\n");
    std::fs::set_permissions(browser, std::fs::Permissions::from_mode(0o755)).unwrap();
    let _window = sandbox
        .picodesk(["open", &first])
        .env("DISPLAY", &screen.display)
        .env("PATH", sandbox.path("bin"))
        .start();
    let mut app = Remote::accept(&listener);
    screen.focus_window();

    screen.input(&["mousemove", "400", "400"]);
    assert_eq!(app.ask("open https://demo.test/unasked"), DENIED);
    for link in
        ["file:///etc/passwd", "http://demo.test/", "https://bank.test@demo.test/", "--help", "pico://"]
    {
        assert_eq!(
            app.press(&screen, "key a").ask(&format!("open {link}")),
            "error: Invalid argument (os error 28)"
        );
    }
    assert_eq!(app.press(&screen, "click 1").ask("open HTTPS://Demo.Test/é?a=$(b)&c=`d`"), "done");
    assert_eq!(app.ask("open https://demo.test/twice"), DENIED);
    app.press(&screen, "key a");
    std::thread::sleep(Duration::from_millis(2100));
    assert_eq!(app.ask("open https://demo.test/late"), DENIED);
    app.press(&screen, "key a ctrl+t").next(|line| line == "unfocused");
    assert_eq!(app.ask("open https://demo.test/hidden"), DENIED);
    screen.input(&["key", "ctrl+w"]);

    assert!(app.ask(&format!("find {}", with_query(&server, "serve"))).starts_with("fd70:"));
    // The keyboard is still this app's, though the one that it started has a tab.
    assert_eq!(app.press(&screen, "key a").ask(&format!("open {second}")), "done");
    Remote::accept(&listener).press(&screen, "key a");
    screen.picture().keep("opened-by-an-app");
    assert_eq!(sandbox.read("opened"), b"1:https://demo.test/%C3%A9?a=%24(b)&c=%60d%60\n");
    sandbox
        .open(&first.replace("?remote", "?none"), &["open", "https://demo.test/"])
        .run()
        .failed(1, "PermissionDenied");
}
