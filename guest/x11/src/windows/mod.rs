//! The window manager.
//!
//! The first ordinary window that can be resized is the *main* one. It fills the tab, with no frame. Every other
//! window floats above it. Menus and tooltips place themselves, as they do under any window manager.

mod area;
mod client;
mod drag;
mod frame;
mod hints;
mod mouse;
mod requests;
mod title_bar;

use crate::connection::{CURRENT_TIME, Connection, NONE, RawEvent};
use crate::host::Tab;
use alloc::vec::Vec;
use area::Area;
use client::Client;
use drag::Drag;
use frame::Style;
use hints::Kind;
use pico_services::display::Size;
use x11rb_protocol::protocol::xproto::{
    self, AtomEnum, ChangeWindowAttributesAux, ClientMessageEvent, CreateWindowAux, DestroyNotifyEvent,
    EventMask, InputFocus, MapRequestEvent, Timestamp, UnmapNotifyEvent, Window,
};

pub struct Windows {
    /// The mapped windows, from the bottom up. So the main one is the first, if there is one.
    clients: Vec<Client>,
    screen: Area,
    style: Style,
    /// The window that has the keyboard whenever the tab has it.
    focused: Window,
    tab_has_focus: bool,
    drag: Option<Drag>,
    /// The last click on a title bar, which may be the first of two.
    last_title_click: Option<(Window, Timestamp)>,
}

impl Windows {
    pub fn new(x: &mut Connection) -> Self {
        let events = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
        x.set_attributes(x.root, &ChangeWindowAttributesAux::new().event_mask(events));
        announce(x);
        Self {
            clients: Vec::new(),
            screen: Area::default(),
            style: Style::new(x),
            focused: NONE,
            // Where there is no window, as for a screenshot, nothing is ever said of the focus.
            tab_has_focus: true,
            drag: None,
            last_title_click: None,
        }
    }

    /// The window that the tab stands for: the main one, or else the lowest that the user works in.
    pub fn principal(&self) -> Option<&Client> {
        self.clients.iter().find(|client| client.is_interactive())
    }

    /// Returns the principal window, once for each icon that it has.
    pub fn take_new_icon(&mut self) -> Option<Window> {
        let client = self.clients.iter_mut().find(|client| client.is_interactive())?;
        core::mem::take(&mut client.has_new_icon).then_some(client.window)
    }

    /// The window that the user is working in.
    pub fn active(&self) -> Option<&Client> {
        self.index_of(self.focused).map(|index| &self.clients[index]).or(self.principal())
    }

    /// The titles of the windows that are not dialogs.
    pub fn document_titles(&self) -> impl Iterator<Item = &str> {
        self.documents().map(|client| client.title.as_str())
    }

    fn documents(&self) -> impl Iterator<Item = &Client> {
        self.clients.iter().filter(|client| client.hints.kind == Kind::Normal)
    }

    /// Asks the app to close its windows, as their close buttons would. It may ask the user first.
    pub fn close_all(&self, x: &mut Connection) {
        let lone_dialog = self.principal().filter(|_| self.documents().next().is_none());
        for client in self.documents().chain(lone_dialog) {
            client.close(x);
        }
    }

    pub fn resize(&mut self, x: &mut Connection, size: Size) {
        self.screen = Area { x: 0, y: 0, width: size.width as i32, height: size.height as i32 };
        self.style.scale = size.scale as i32;
        for client in &mut self.clients {
            client.fit(&self.style, self.screen);
            client.arrange(x, &self.style, self.screen);
        }
    }

    /// An app whose window has lost the keyboard stops blinking its caret.
    pub fn set_tab_focus(&mut self, x: &mut Connection, has_focus: bool) {
        self.tab_has_focus = has_focus;
        self.focus(x, self.focused);
    }

    pub fn is_answer_to_ping(x: &Connection, event: &RawEvent) -> bool {
        let message = event.parse::<ClientMessageEvent>(xproto::CLIENT_MESSAGE_EVENT);
        message.is_some_and(|message| {
            message.type_ == x.atoms.protocols && message.data.as_data32()[0] == x.atoms.ping
        })
    }

    pub fn handle(&mut self, x: &mut Connection, tab: &mut dyn Tab, event: &RawEvent) {
        if let Some(MapRequestEvent { window, .. }) = event.parse(xproto::MAP_REQUEST_EVENT) {
            self.add(x, tab, window);
        } else if let Some(UnmapNotifyEvent { window, .. }) = event.parse(xproto::UNMAP_NOTIFY_EVENT) {
            self.remove(x, window);
        } else if let Some(DestroyNotifyEvent { window, .. }) = event.parse(xproto::DESTROY_NOTIFY_EVENT) {
            self.remove(x, window);
        } else if let Some(request) = event.parse(xproto::CONFIGURE_REQUEST_EVENT) {
            self.on_configure_request(x, request);
        } else if let Some(change) = event.parse(xproto::PROPERTY_NOTIFY_EVENT) {
            self.on_property_change(x, change);
        } else if let Some(message) = event.parse(xproto::CLIENT_MESSAGE_EVENT) {
            self.on_message(x, message);
        } else if let Some(press) = event.parse(xproto::BUTTON_PRESS_EVENT) {
            self.on_press(x, press);
        } else if let Some(motion) = event.parse(xproto::MOTION_NOTIFY_EVENT) {
            self.on_motion(x, motion);
        } else if event.code() == xproto::BUTTON_RELEASE_EVENT {
            self.end_drag(x);
        }
    }

    fn index_of(&self, window: Window) -> Option<usize> {
        self.clients.iter().position(|client| client.window == window)
    }

    fn add(&mut self, x: &mut Connection, tab: &mut dyn Tab, window: Window) {
        if self.index_of(window).is_some() {
            return;
        }
        let Some(mut client) = Client::adopt(x, window) else { return };
        client.is_main = client.can_be_main() && !self.clients.iter().any(|other| other.is_main);
        if !client.is_main && client.is_interactive() && self.style.font.is_none() {
            self.style.font = Some(tab.title_font().unwrap_or_default());
        }
        // Many toolkits say that they have chosen the corner, when they have chosen nothing.
        let asked = client.area;
        if client.hints.size.has_position && (asked.x, asked.y) != (0, 0) {
            client.move_as_asked(&self.style, Some(asked.x), Some(asked.y));
        } else {
            let parent = self.index_of(client.hints.parent).map(|index| self.clients[index].area);
            client.floating_area = asked.centred_in(parent.unwrap_or(client.room(&self.style, self.screen)));
        }
        client.fit(&self.style, self.screen);
        client.restack(x);
        client.arrange(x, &self.style, self.screen);
        client.publish_state(x, &self.style);
        x.send(xproto::MapWindowRequest { window });
        let takes_focus = client.can_be_focused(x) && (!client.is_main || self.focused == NONE);
        let index = if client.is_main { 0 } else { self.clients.len() };
        self.clients.insert(index, client);
        if takes_focus {
            self.focus(x, window);
        }
    }

    fn remove(&mut self, x: &mut Connection, window: Window) {
        let Some(index) = self.index_of(window) else { return };
        let client = self.clients.remove(index);
        let parent = client.hints.parent;
        let was_main = client.is_main;
        client.release(x);
        if self.drag.is_some_and(|drag| drag.window == window) {
            self.end_drag(x);
        }
        if was_main {
            self.choose_main(x);
        }
        if self.focused == window {
            let mut candidates = self.clients.iter().rev().filter(|client| client.can_be_focused(x));
            let heir = candidates.clone().find(|client| client.window == parent).or(candidates.next());
            self.focus(x, heir.map_or(NONE, |client| client.window));
        }
    }

    /// If there is no main window, makes one of the lowest that can be.
    fn choose_main(&mut self, x: &mut Connection) {
        if self.clients.iter().any(|client| client.is_main) {
            return;
        }
        let Some(index) = self.clients.iter().position(Client::can_be_main) else { return };
        let mut client = self.clients.remove(index);
        client.is_main = true;
        client.arrange(x, &self.style, self.screen);
        client.publish_state(x, &self.style);
        client.restack(x);
        self.clients.insert(0, client);
    }

    /// Raises a window, and gives it the keyboard.
    fn activate(&mut self, x: &mut Connection, window: Window) {
        self.raise(x, window);
        if self.index_of(window).is_some_and(|index| self.clients[index].can_be_focused(x)) {
            self.focus(x, window);
        }
    }

    /// Raises a window that is not the main one. Its dialogs, and theirs, stay above it.
    fn raise(&mut self, x: &mut Connection, window: Window) {
        let Some(index) = self.index_of(window).filter(|&index| !self.clients[index].is_main) else { return };
        let mut family = Vec::from([self.clients.remove(index)]);
        while let Some(index) = self.position_of_dialog(&family) {
            family.push(self.clients.remove(index));
        }
        for client in family {
            client.restack(x);
            self.clients.push(client);
        }
    }

    fn position_of_dialog(&self, parents: &[Client]) -> Option<usize> {
        self.clients
            .iter()
            .position(|client| parents.iter().any(|parent| parent.window == client.hints.parent))
    }

    fn focus(&mut self, x: &mut Connection, window: Window) {
        if window != self.focused
            && let Some(index) = self.index_of(self.focused)
        {
            self.clients[index].catch_clicks(x, true);
        }
        self.focused = window;
        let active = self.index_of(window).filter(|_| self.tab_has_focus).map(|index| &self.clients[index]);
        if let Some(client) = active {
            client.catch_clicks(x, false);
            client.focus(x);
        } else {
            x.send(xproto::SetInputFocusRequest {
                revert_to: InputFocus::NONE,
                focus: NONE,
                time: CURRENT_TIME,
            });
        }
        let active = active.map_or(NONE, |client| client.window);
        x.set_numbers(x.root, x.atoms.active_window, AtomEnum::WINDOW, &[active]);
    }
}

/// Tells apps that there is a window manager, and which of the EWMH's hints it knows.
fn announce(x: &mut Connection) {
    let atoms = x.atoms;
    let window = x.create_window(x.root, &CreateWindowAux::new());
    x.set_bytes(window, atoms.net_name, atoms.utf8_string, b"Picodesk");
    x.set_numbers(window, atoms.supporting_check, AtomEnum::WINDOW, &[window]);
    x.set_numbers(x.root, atoms.supporting_check, AtomEnum::WINDOW, &[window]);
    let supported = [
        atoms.active_window,
        atoms.frame_extents,
        atoms.fullscreen,
        atoms.icon,
        atoms.maximized_horizontally,
        atoms.maximized_vertically,
        atoms.move_resize,
        atoms.net_name,
        atoms.net_state,
        atoms.ping,
        atoms.supporting_check,
        atoms.type_dialog,
        atoms.type_menu,
        atoms.type_normal,
        atoms.type_splash,
        atoms.type_toolbar,
        atoms.type_utility,
        atoms.window_type,
    ];
    x.set_numbers(x.root, atoms.supported, AtomEnum::ATOM, &supported);
}
