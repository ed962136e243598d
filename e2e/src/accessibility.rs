//! A session bus with a real accessibility registry, and the window's controls as a screen reader finds them there.

use crate::process::{Run, Running, eventually, server};
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use zbus::blocking::{Connection, connection::Builder};
use zbus::zvariant::{DynamicType, OwnedObjectPath, OwnedValue, Type};

/// With no services to start, so that nothing of this machine's desktop takes part.
const BUS: &str = "<busconfig><type>session</type><listen>unix:path=@</listen><policy context='default'>\
                   <allow send_destination='*'/><allow receive_sender='*'/><allow own='*'/></policy></busconfig>";

/// AT-SPI's numbers.
pub const TAB: u32 = 37;
/// The role of the node that holds an app's own controls.
const EMBEDDED: u32 = 78;
const SELECTED: u32 = 23;
const CHECKED: u32 = 4;

type Node = (String, OwnedObjectPath);

pub struct Reader {
    pub session: String,
    bus: Connection,
    registry: Running,
    _daemon: Running,
}

#[derive(Clone, Debug)]
pub struct Control {
    pub name: String,
    pub role: u32,
    /// Selected, or checked.
    pub is_on: bool,
    node: Node,
}

/// Tells programs that the session bus is the accessibility bus too.
///
/// On a desktop, `at-spi-bus-launcher` gives this answer and the next, but it only runs once it is installed.
struct Directory {
    address: String,
}

#[zbus::interface(name = "org.a11y.Bus")]
impl Directory {
    fn get_address(&self) -> &str {
        &self.address
    }
}

/// Tells programs that a screen reader is running.
struct Status;

#[zbus::interface(name = "org.a11y.Status")]
impl Status {
    #[zbus(property)]
    fn is_enabled(&self) -> bool {
        true
    }

    #[zbus(property)]
    fn screen_reader_enabled(&self) -> bool {
        true
    }
}

/// The node whose children are the running programs.
fn root() -> Node {
    ("org.a11y.atspi.Registry".into(), "/org/a11y/atspi/accessible/root".try_into().unwrap())
}

fn start_registry(bus: &Connection, session: &str, display: &str) -> Running {
    let registry = server("at-spi2-registryd")
        .env_clear()
        .env("DISPLAY", display)
        .envs([("DBUS_SESSION_BUS_ADDRESS", session), ("AT_SPI_BUS_ADDRESS", session)])
        .start();
    eventually("the accessibility registry", || {
        call::<Vec<Node>>(bus, &root(), "org.a11y.atspi.Accessible", "GetChildren", &())
    });
    registry
}

impl Reader {
    /// Its sockets go in this folder, and it types on this X server.
    pub fn start(folder: &Path, display: &str) -> Self {
        std::fs::write(folder.join("bus.xml"), BUS.replace('@', &format!("{}/bus", folder.display())))
            .unwrap();
        let daemon = Command::new("dbus-daemon")
            .args(["--nofork", "--print-address", "--config-file"])
            .arg(folder.join("bus.xml"))
            .start();
        let session = daemon.line();
        let bus = Builder::address(&*session)
            .and_then(|builder| builder.serve_at("/org/a11y/bus", Directory { address: session.clone() }))
            .and_then(|builder| builder.serve_at("/org/a11y/bus", Status))
            .and_then(|builder| builder.name("org.a11y.Bus"))
            // A program that ends while it is being asked may never answer.
            .and_then(|builder| builder.method_timeout(Duration::from_secs(5)).build())
            .unwrap();
        let registry = start_registry(&bus, &session, display);
        Self { bus, session, registry, _daemon: daemon }
    }

    /// The registry ends with its X server, so a new server needs another.
    pub fn follow_display(&mut self, display: &str) {
        self.registry.finish();
        self.registry = start_registry(&self.bus, &self.session, display);
    }

    /// The window's own.
    pub fn controls(&self) -> Vec<Control> {
        let mut found = Vec::new();
        self.walk(&root(), &mut found);
        found
    }

    /// Those inside the app whose label starts with this.
    pub fn apps_controls(&self, label: &str) -> Vec<Control> {
        let is_the_app =
            |control: &Control| control.role == EMBEDDED && control.name.starts_with(&format!("App {label}"));
        let mut found = Vec::new();
        for app in self.controls().into_iter().filter(is_the_app) {
            self.walk_children(&app.node, &mut found);
        }
        found
    }

    #[track_caller]
    pub fn find_in_app(&self, label: &str, is_wanted: impl Fn(&Control) -> bool) -> Control {
        eventually(&format!("a control in {label}"), || {
            self.apps_controls(label).into_iter().find(&is_wanted)
        })
    }

    #[track_caller]
    pub fn activate(&self, control: &Control) {
        assert_eq!(self.ask::<bool>(&control.node, "Action", "DoAction", &(0,)), Some(true));
    }

    pub fn text_of(&self, control: &Control) -> Option<String> {
        self.ask(&control.node, "Text", "GetText", &(0, -1))
    }

    /// Puts the caret before a character of a field, and waits for it to be there.
    #[track_caller]
    pub fn move_caret(&self, field: &Control, offset: i32) {
        assert_eq!(self.ask::<bool>(&field.node, "Component", "GrabFocus", &()), Some(true));
        eventually("the caret to move", || {
            self.ask::<bool>(&field.node, "Text", "SetCaretOffset", &(offset,))?;
            let property = ("org.a11y.atspi.Text", "CaretOffset");
            let caret: OwnedValue =
                call(&self.bus, &field.node, "org.freedesktop.DBus.Properties", "Get", &property)?;
            (i32::try_from(caret) == Ok(offset)).then_some(())
        });
    }

    /// As a braille keyboard does: by way of the registry.
    #[track_caller]
    pub fn type_text(&self, text: &str) {
        const STRING: u32 = 4;
        let controller = (root().0, "/org/a11y/atspi/registry/deviceeventcontroller".try_into().unwrap());
        assert_eq!(
            self.ask::<()>(&controller, "DeviceEventController", "GenerateKeyboardEvent", &(0, text, STRING)),
            Some(())
        );
    }

    /// Offers a service on the session's bus, as the desktop would.
    pub fn serve(&self, name: &str, path: &str, service: impl zbus::object_server::Interface) -> Connection {
        let builder = Builder::address(&*self.session).unwrap();
        builder.serve_at(path, service).unwrap().name(name).unwrap().build().unwrap()
    }

    /// Waits for the first whose name starts with this.
    #[track_caller]
    pub fn find(&self, name: &str) -> Control {
        eventually(&format!("a control named {name:?}"), || {
            self.controls().into_iter().find(|control| control.name.starts_with(name))
        })
    }

    #[track_caller]
    pub fn press(&self, name: &str) {
        self.activate(&self.find(name));
    }

    /// Its middle, in the window.
    #[track_caller]
    pub fn place(&self, name: &str) -> (i32, i32) {
        let ((x, y, width, height),): ((i32, i32, i32, i32),) =
            self.ask(&self.find(name).node, "Component", "GetExtents", &(1u32,)).unwrap();
        (x + width / 2, y + height / 2)
    }

    /// Waits for a field to have this text.
    #[track_caller]
    pub fn expect_text(&self, name: &str, text: &str) {
        let read = || self.text_of(&self.find(name));
        eventually(&format!("{text:?} in {name}, which had {:?}", read()), || {
            read().filter(|found| found == text)
        });
    }

    /// The tabs' titles, the present one with a `*` before it.
    pub fn tabs(&self) -> Vec<String> {
        let spell = |tab: Control| format!("{}{}", if tab.is_on { "*" } else { "" }, tab.name);
        self.controls().into_iter().filter(|control| control.role == TAB).map(spell).collect()
    }

    /// Waits for [`Self::tabs`] to be these.
    #[track_caller]
    pub fn expect_tabs(&self, titles: &[&str]) {
        let what = format!("the tabs {titles:?}, which were {:?}", self.tabs());
        eventually(&what, || (self.tabs() == titles).then_some(()));
    }

    /// A control may go while it is being read.
    fn walk(&self, node: &Node, found: &mut Vec<Control>) -> Option<()> {
        let name: OwnedValue = call(
            &self.bus,
            node,
            "org.freedesktop.DBus.Properties",
            "Get",
            &("org.a11y.atspi.Accessible", "Name"),
        )?;
        let states: Vec<u32> = self.ask(node, "Accessible", "GetState", &())?;
        let (role, is_on) =
            (self.ask(node, "Accessible", "GetRole", &())?, states[0] & (1 << SELECTED | 1 << CHECKED) != 0);
        found.push(Control { name: name.try_into().ok()?, role, is_on, node: node.clone() });
        if role == EMBEDDED { Some(()) } else { self.walk_children(node, found) }
    }

    fn walk_children(&self, node: &Node, found: &mut Vec<Control>) -> Option<()> {
        self.ask::<Vec<Node>>(node, "Accessible", "GetChildren", &())?
            .iter()
            .for_each(|child| _ = self.walk(child, found));
        Some(())
    }

    fn ask<T: serde::de::DeserializeOwned + Type>(
        &self,
        node: &Node,
        interface: &str,
        method: &str,
        body: &(impl serde::Serialize + DynamicType),
    ) -> Option<T> {
        call(&self.bus, node, &format!("org.a11y.atspi.{interface}"), method, body)
    }
}

fn call<T: serde::de::DeserializeOwned + Type>(
    bus: &Connection,
    node: &Node,
    interface: &str,
    method: &str,
    body: &(impl serde::Serialize + DynamicType),
) -> Option<T> {
    bus.call_method(Some(&*node.0), &node.1, Some(interface), method, body).ok()?.body().deserialize().ok()
}
