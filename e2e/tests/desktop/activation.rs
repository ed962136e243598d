//! Raising the window on Wayland, with the token of a click in another program. Weston lacks the protocol, and sway has it.

use crate::desk::Desk;
use crate::sway::{SOCKET, Sway};
use pico_e2e::process::{Run, eventually};
use std::os::unix::net::UnixStream;
use wayland_client::globals::{GlobalListContents, registry_queue_init};
use wayland_client::protocol::wl_registry::{self, WlRegistry};
use wayland_client::{Connection, Dispatch, QueueHandle};
use wayland_protocols::xdg::activation::v1::client::xdg_activation_token_v1::{self, XdgActivationTokenV1};
use wayland_protocols::xdg::activation::v1::client::xdg_activation_v1::XdgActivationV1;

/// The program in which the user clicks a link.
#[derive(Default)]
struct Clicker {
    token: Option<String>,
}

fn shown_workspace(sway: &Sway<'_>) -> serde_json::Value {
    sway.ask(&["--type", "get_outputs"])[0]["current_workspace"].clone()
}

fn issue_token(desk: &Desk) -> String {
    let socket = UnixStream::connect(desk.runtime.path().join(SOCKET)).unwrap();
    let connection = Connection::from_socket(socket).unwrap();
    let (globals, mut queue) = registry_queue_init::<Clicker>(&connection).unwrap();
    let activation: XdgActivationV1 = globals.bind(&queue.handle(), 1..=1, ()).unwrap();
    activation.get_activation_token(&queue.handle(), ()).commit();
    let mut clicker = Clicker::default();
    queue.roundtrip(&mut clicker).unwrap();
    clicker.token.unwrap()
}

wayland_client::delegate_noop!(Clicker: XdgActivationV1);

impl Dispatch<WlRegistry, GlobalListContents> for Clicker {
    fn event(
        _: &mut Self,
        _: &WlRegistry,
        _: wl_registry::Event,
        _: &GlobalListContents,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
    }
}

impl Dispatch<XdgActivationTokenV1, ()> for Clicker {
    fn event(
        clicker: &mut Self,
        _: &XdgActivationTokenV1,
        event: xdg_activation_token_v1::Event,
        _: &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        if let xdg_activation_token_v1::Event::Done { token } = event {
            clicker.token = Some(token);
        }
    }
}

#[test]
fn a_clicked_link_raises_the_window_with_its_wayland_token() {
    let desk = Desk::bare(&["puppet"], "100x100");
    let sway = Sway::start(&desk, "headless");
    let window = sway.picodesk(&[]).env("WAYLAND_DEBUG", "client").start();
    eventually("the window", || {
        sway.ask(&["--type", "get_tree"]).to_string().contains(r#""app_id":"picodesk""#).then_some(())
    });
    // Programs on GTK 3 use the second name.
    for variable in ["XDG_ACTIVATION_TOKEN", "DESKTOP_STARTUP_ID"] {
        sway.ask(&["workspace", "2"]);
        assert_eq!(shown_workspace(&sway), "2");
        let token = issue_token(&desk);
        desk.picodesk(["--", &desk.puppet_link("puppet")]).env(variable, &token).run().succeeded();
        // Sway would also accept a token that the window made for itself, where other desktops would not.
        window.expect_error(&format!(".activate(\"{token}\""));
        eventually("the window's workspace to be shown", || (shown_workspace(&sway) == "1").then_some(()));
    }
}
