//! The window among the desktop's other programs: being raised, being hidden, and the user's settings.

use crate::desk::Desk;
use crate::puppet::Puppet;
use pico_e2e::origin::{Fate, Origin};
use pico_e2e::process::{Run, eventually, server};
use pico_e2e::sandbox::Sandbox;
use pico_services::display::Event;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ChangeWindowAttributesAux, ClientMessageEvent, ConnectionExt, EventMask};

const TOKYO: [(&str, &str); 2] = [("TZ", ":Asia/Tokyo"), ("LANG", "ja_JP.eucJP")];
const PARIS: [(&str, &str); 2] = [("TZ", "Europe/Paris"), ("LANG", "fr_FR.UTF-8")];

/// Opens a link with this startup id. Returns the messages of one type that then reach the root window, as a window
/// manager would get them, once `is_all` says so.
fn messages_for_link(
    id: &str,
    kinds: &[&str],
    is_all: fn(&[ClientMessageEvent]) -> bool,
) -> Vec<ClientMessageEvent> {
    let desk = Desk::new(&["puppet"]);
    let (connection, screen) = x11rb::connect(Some(&desk.screen.display)).unwrap();
    let mask = ChangeWindowAttributesAux::new()
        .event_mask(EventMask::SUBSTRUCTURE_NOTIFY | EventMask::PROPERTY_CHANGE);
    connection
        .change_window_attributes(connection.setup().roots[screen].root, &mask)
        .unwrap()
        .check()
        .unwrap();
    let atom = |name: &&str| connection.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom;
    let kinds: Vec<_> = kinds.iter().map(atom).collect();
    desk.picodesk(["--", &desk.puppet_link("puppet")]).env("DESKTOP_STARTUP_ID", id).run().succeeded();
    let mut messages = Vec::new();
    eventually("messages to the window manager", || {
        while let Some(event) = connection.poll_for_event().unwrap() {
            if let x11rb::protocol::Event::ClientMessage(message) = event
                && kinds.contains(&message.type_)
            {
                messages.push(message);
            }
        }
        is_all(&messages).then_some(())
    });
    messages
}

#[test]
fn a_clicked_link_raises_the_window_with_the_time_of_the_click() {
    let messages = messages_for_link("mail-7_TIME123456", &["_NET_ACTIVE_WINDOW"], |all| !all.is_empty());
    assert_eq!(messages[0].data.as_data32(), [1, 123_456, 0, 0, 0]);
}

#[test]
fn a_clicked_link_ends_its_startup_notification() {
    let kinds = ["_NET_STARTUP_INFO_BEGIN", "_NET_STARTUP_INFO"];
    let has_end = |all: &[ClientMessageEvent]| all.iter().any(|piece| piece.data.as_data8().contains(&0));
    let messages = messages_for_link(r#"a "b\c_TIME123456"#, &kinds, has_end);
    let bytes: Vec<u8> = messages.iter().flat_map(|piece| piece.data.as_data8()).collect();
    assert_eq!(str::from_utf8(&bytes).unwrap().trim_end_matches('\0'), r#"remove: ID="a \"b\\c_TIME123456""#);
}

#[test]
fn a_window_that_wayland_does_not_show_is_throttled() {
    let desk = Desk::bare(&["puppet"], "1000x700");
    // Weston needs a program to draw its panel. This one draws nothing, and ends with Weston.
    let panel = desk.runtime.path().join("panel");
    fs::write(&panel, "#!/bin/bash\nexec cat <&$WAYLAND_SOCKET\n").unwrap();
    fs::set_permissions(&panel, fs::Permissions::from_mode(0o755)).unwrap();
    let shell = format!("[shell]\nclient={}\nnum-workspaces=2\nstartup-animation=none\n", panel.display());
    let config = desk.write("weston.ini", format!("{shell}[input-method]\npath=\n"));
    let options = ["--backend=x11-backend.so", "--use-pixman", "--socket=wayland-test"];
    let _weston =
        desk.join(server("weston").args(options).arg(format!("--config={}", config.display()))).start();
    eventually("Weston", || desk.runtime.path().join("wayland-test").exists().then_some(()));
    desk.input("search --sync --onlyvisible --class weston windowfocus --sync");
    let _window = desk
        .join(&mut desk.picodesk(["open", &desk.puppet_link("puppet")]))
        .env_remove("DISPLAY")
        .env("WAYLAND_DISPLAY", "wayland-test")
        .start();
    let mut app = Puppet::accept(&desk.listener);
    // A throttled window takes one frame a second.
    let mut expect_throttled = |is_throttled: bool| {
        eventually(&format!("throttling to be {is_throttled}"), || {
            let mut is_slow = || {
                let began = Instant::now();
                app.does("fill ff0000 0,0,10,10");
                began.elapsed() > Duration::from_millis(700)
            };
            (0..3).all(|_| is_slow() == is_throttled).then_some(())
        });
    };
    expect_throttled(false);
    // A window on another workspace gets no frame callbacks, just as a minimised one gets none.
    desk.keys("super+F2");
    expect_throttled(true);
    desk.keys("super+F1");
    expect_throttled(false);
}

#[test]
fn an_app_gets_the_users_locale_in_its_environment() {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let link = sandbox.pack(pico_e2e::app("probe"), &origin.url, &[]);
    let environment = sandbox.open(&link, &["env"]).envs(TOKYO).run().text();
    let expected = r#"("TZ", "Asia/Tokyo"), ("LANG", "ja_JP.UTF-8"), ("HOME", "/data")]"#;
    assert!(environment.ends_with(expected), "{environment}");
}

#[test]
fn a_start_up_snapshot_never_brings_another_time_zone() {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let link = sandbox.pack(pico_e2e::app("jotter"), &origin.url, &[]);
    assert_eq!(sandbox.open(&link, &[]).envs(TOKYO).start().line(), "Asia/Tokyo ja-JP");
    assert_eq!(sandbox.open(&link, &[]).envs(PARIS).start().line(), "Europe/Paris fr-FR");
}

#[test]
fn a_resumed_app_gets_the_new_time_zone() {
    let mut desk = Desk::bare(&["jotter"], "1100x760");
    desk.start(&TOKYO);
    desk.show("jotter");
    desk.keys("F2");
    desk.reader.expect_tabs(&["*jot:Asia/Tokyo ja-JP"]);
    desk.quit();
    desk.restart(&PARIS, &["*jot:Asia/Tokyo ja-JP"]);
    desk.keys("F2");
    desk.reader.expect_tabs(&["*jot:Europe/Paris fr-FR"]);
}

#[test]
fn a_letter_with_alt_types_nothing() {
    let desk = Desk::new(&["puppet"]);
    desk.keys("a alt+f b");
    desk.reader.expect_text("Address", "ab");
    let mut app = desk.puppet("puppet");
    desk.keys("a alt+f super+f b period");
    assert_eq!(app.sentence(), "ab.");
}

#[test]
fn altgr_still_types() {
    let desk = Desk::new(&["puppet"]);
    let mut app = desk.puppet("puppet");
    desk.set_layout("de");
    // By their codes: AltGr with Q, and the full stop.
    desk.keys("--delay 50 108+24 60");
    assert_eq!(app.sentence(), "@.");
}

#[test]
fn the_keys_for_zooming_reach_an_app_on_azerty() {
    let desk = Desk::new(&["puppet"]);
    let mut app = desk.puppet("puppet");
    desk.set_layout("fr");
    // By their codes: Ctrl with the keys of 0 and of 6, then the key of 0 alone.
    desk.keys("--delay 50 37+19 37+15 19");
    let pressed: String = app
        .until(Event::TEXT, 'à')
        .iter()
        .filter(|event| event.kind == Event::KEY_DOWN)
        .filter_map(|event| char::from_u32(event.code))
        .collect();
    assert_eq!(pressed, "0-à");
}

#[test]
fn a_download_on_demand_shows_its_progress() {
    let desk = Desk::new(&[]);
    let origin = desk.origin.as_ref().unwrap();
    desk.source("probe", &[("large", &pico_e2e::noise(1, 2 << 20))]);
    desk.write("probe/pico.toml", "name = 'probe'\nfiles = 'files'\non_demand = ['large']");
    desk.pack("probe", &origin.url, &[]);
    desk.show("probe?script");
    origin.misbehave(|_, response| response.fate = Fate::Slow(100_000));
    desk.type_text("sum /app/large\n");
    desk.reader.find("Fetching more of this app: ");
    desk.screen.picture().keep("on-demand");
    origin.behave();
    eventually("the progress to go", || {
        desk.reader.controls().iter().all(|control| !control.name.starts_with("Fetching")).then_some(())
    });
}
