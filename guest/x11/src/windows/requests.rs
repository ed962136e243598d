//! What an app asks of the window manager once its window exists.

use super::Windows;
use super::drag::Edges;
use super::hints::{self, Hints, SizeHints};
use crate::connection::Connection;
use x11rb_protocol::protocol::xproto::{
    Atom, AtomEnum, ClientMessageEvent, ConfigureRequestEvent, ConfigureWindowAux, PropertyNotifyEvent,
    StackMode,
};

impl Windows {
    pub(super) fn on_configure_request(&mut self, x: &mut Connection, request: ConfigureRequestEvent) {
        let changes = ConfigureWindowAux::from_configure_request(&request);
        let Some(index) = self.index_of(request.window) else {
            // A window may do as it likes until it is mapped.
            return x.configure(request.window, &changes);
        };
        let client = &mut self.clients[index];
        let changes_area = changes.x.or(changes.y).is_some() || changes.width.or(changes.height).is_some();
        if client.is_floating() && changes_area {
            client.move_as_asked(&self.style, changes.x, changes.y);
            let area = &mut client.floating_area;
            area.width = changes.width.map_or(area.width, |width| width as i32);
            area.height = changes.height.map_or(area.height, |height| height as i32);
            client.fit(&self.style, self.screen);
            client.arrange(x, &self.style, self.screen);
        }
        client.confirm_area(x);
        if changes.stack_mode == Some(StackMode::ABOVE) {
            self.raise(x, request.window);
        }
    }

    pub(super) fn on_property_change(&mut self, x: &mut Connection, change: PropertyNotifyEvent) {
        let Some(index) = self.index_of(change.window) else { return };
        let client = &mut self.clients[index];
        let titles: [Atom; 2] = [x.atoms.net_name, AtomEnum::WM_NAME.into()];
        let other_hints: [Atom; 3] =
            [x.atoms.protocols, x.atoms.motif_hints, AtomEnum::WM_TRANSIENT_FOR.into()];
        if titles.contains(&change.atom) {
            client.title = hints::read_title(x, change.window);
            client.arrange_frame(x, &self.style);
        } else if change.atom == x.atoms.icon {
            client.has_new_icon = true;
        } else if change.atom == Atom::from(AtomEnum::WM_NORMAL_HINTS) {
            client.hints.size = SizeHints::read(x, change.window);
            client.floating_area = client.hints.size.limit(client.floating_area);
            client.arrange(x, &self.style, self.screen);
            self.choose_main(x);
        } else if other_hints.contains(&change.atom) {
            client.hints = Hints { kind: client.hints.kind, ..Hints::read(x, change.window) };
            client.arrange(x, &self.style, self.screen);
        }
    }

    pub(super) fn on_message(&mut self, x: &mut Connection, message: ClientMessageEvent) {
        let Some(index) = self.index_of(message.window) else { return };
        let data = message.data.as_data32();
        if message.type_ == x.atoms.active_window {
            self.activate(x, message.window);
        } else if message.type_ == x.atoms.net_state {
            let [action, first, second, ..] = data;
            self.change_state(x, index, action, [first, second]);
        } else if message.type_ == x.atoms.move_resize {
            let [column, row, direction, ..] = data;
            match Edges::from_direction(direction) {
                Some(edges) => self.begin_drag_for_app(x, index, edges, (column as i16, row as i16)),
                None => self.end_drag(x),
            }
        }
    }

    fn change_state(&mut self, x: &mut Connection, index: usize, action: u32, states: [Atom; 2]) {
        const ADD: u32 = 1;
        const TOGGLE: u32 = 2;
        let apply = |was_set: bool| action == ADD || action == TOGGLE && !was_set;
        let client = &mut self.clients[index];
        if states.contains(&x.atoms.fullscreen) {
            client.is_fullscreen = apply(client.is_fullscreen);
        } else if states.contains(&x.atoms.maximized_vertically) {
            client.is_maximized = apply(client.is_maximized);
        } else {
            return;
        }
        client.arrange(x, &self.style, self.screen);
        client.publish_state(x, &self.style);
    }
}
