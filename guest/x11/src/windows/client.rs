//! One of the app's top-level windows.

use super::area::Area;
use super::frame::{Frame, Style};
use super::hints::{self, Hints, Kind};
use crate::connection::{CURRENT_TIME, Connection, NONE};
use alloc::string::String;
use alloc::vec::Vec;
use x11rb_protocol::protocol::xproto::{
    self, Atom, AtomEnum, ButtonIndex, ChangeWindowAttributesAux, ClientMessageEvent, ConfigureNotifyEvent,
    ConfigureWindowAux, EventMask, GrabMode, InputFocus, ModMask, StackMode, Window,
};

/// The values of `WM_STATE`.
const WITHDRAWN: u32 = 0;
const NORMAL: u32 = 1;

pub struct Client {
    pub window: Window,
    pub title: String,
    /// Whether the tab has yet to be given the window's present icon.
    pub(super) has_new_icon: bool,
    pub(super) hints: Hints,
    /// Where the window is now.
    pub(super) area: Area,
    /// Where it is whenever it does not fill the tab.
    pub(super) floating_area: Area,
    pub(super) is_main: bool,
    pub(super) is_maximized: bool,
    pub(super) is_fullscreen: bool,
    pub(super) frame: Option<Frame>,
    answers_pings: bool,
}

impl Client {
    /// `None` if the window has gone already.
    pub(super) fn adopt(x: &mut Connection, window: Window) -> Option<Self> {
        x.set_attributes(window, &ChangeWindowAttributesAux::new().event_mask(EventMask::PROPERTY_CHANGE));
        let geometry = x.ask(xproto::GetGeometryRequest { drawable: window })?;
        let area = Area {
            x: geometry.x.into(),
            y: geometry.y.into(),
            width: geometry.width.into(),
            height: geometry.height.into(),
        };
        let hints = Hints::read(x, window);
        let client = Self {
            window,
            title: hints::read_title(x, window),
            has_new_icon: true,
            answers_pings: hints.protocols.contains(&x.atoms.ping),
            hints,
            area,
            floating_area: area,
            is_main: false,
            is_maximized: false,
            is_fullscreen: x.numbers(window, x.atoms.net_state).contains(&x.atoms.fullscreen),
            frame: None,
        };
        x.set_numbers(window, x.atoms.wm_state, x.atoms.wm_state, &[NORMAL, NONE]);
        client.catch_clicks(x, true);
        Some(client)
    }

    /// Call it once the app has unmapped or destroyed the window.
    pub(super) fn release(self, x: &mut Connection) {
        self.catch_clicks(x, false);
        x.set_numbers(self.window, x.atoms.wm_state, x.atoms.wm_state, &[WITHDRAWN, NONE]);
        x.send(xproto::DeletePropertyRequest { window: self.window, property: x.atoms.net_state });
        if let Some(frame) = self.frame {
            frame.destroy(x);
        }
    }

    /// Whether the user works in this window: it is no splash screen or notification.
    pub(super) fn is_interactive(&self) -> bool {
        matches!(self.hints.kind, Kind::Normal | Kind::Dialog)
    }

    pub(super) fn can_be_main(&self) -> bool {
        self.hints.kind == Kind::Normal && !self.hints.size.is_fixed()
    }

    pub(super) fn is_floating(&self) -> bool {
        !self.is_main && !self.is_maximized && !self.is_fullscreen
    }

    pub(super) fn needs_frame(&self) -> bool {
        self.is_interactive() && self.hints.wants_frame && !self.is_main && !self.is_fullscreen
    }

    /// The part of the screen that the window can cover, and leave room for its frame.
    pub(super) fn room(&self, style: &Style, screen: Area) -> Area {
        if self.needs_frame() { style.within(screen) } else { screen }
    }

    /// Shrinks and moves the floating area, as far as is needed for all of the window to be seen.
    pub(super) fn fit(&mut self, style: &Style, screen: Area) {
        let room = self.room(style, screen);
        let width = self.floating_area.width.min(room.width);
        let height = self.floating_area.height.min(room.height);
        self.floating_area =
            self.hints.size.limit(Area { width, height, ..self.floating_area }).moved_into(room);
    }

    /// Takes a position that the app has asked for, which is usually meant for the frame's corner.
    pub(super) fn move_as_asked(&mut self, style: &Style, x: Option<i32>, y: Option<i32>) {
        let is_of_frame = self.needs_frame() && !self.hints.size.has_static_gravity;
        if let Some(x) = x {
            self.floating_area.x = if is_of_frame { x + style.border() } else { x };
        }
        if let Some(y) = y {
            self.floating_area.y = if is_of_frame { y + style.top() } else { y };
        }
    }

    /// Brings the window and its frame into line with the fields.
    pub(super) fn arrange(&mut self, x: &mut Connection, style: &Style, screen: Area) {
        let room = self.room(style, screen);
        self.area = if self.is_floating() {
            self.floating_area
        } else if self.is_fullscreen {
            screen
        } else {
            // A window that would rather be larger still gets only the room that there is.
            let wanted = self.hints.size.limit(room);
            let width = wanted.width.min(room.width);
            let height = wanted.height.min(room.height);
            Area { width, height, ..room }.centred_in(room)
        };
        x.configure(self.window, &self.area.to_changes());
        self.arrange_frame(x, style);
    }

    pub(super) fn arrange_frame(&mut self, x: &mut Connection, style: &Style) {
        if !self.needs_frame() {
            if let Some(frame) = self.frame.take() {
                frame.destroy(x);
            }
        } else if let Some(frame) = &mut self.frame {
            frame.update(x, style, self.area, &self.title);
        } else {
            let mut frame = Frame::new(x, style);
            frame.update(x, style, self.area, &self.title);
            x.configure(frame.window, &beneath(self.window));
            x.send(xproto::MapWindowRequest { window: frame.window });
            self.frame = Some(frame);
        }
    }

    /// Tells the app whether its window fills the tab, and how large its frame is.
    pub(super) fn publish_state(&self, x: &mut Connection, style: &Style) {
        let mut states = Vec::new();
        if self.is_main || self.is_maximized {
            states.extend([x.atoms.maximized_horizontally, x.atoms.maximized_vertically]);
        }
        if self.is_fullscreen {
            states.push(x.atoms.fullscreen);
        }
        x.set_numbers(self.window, x.atoms.net_state, AtomEnum::ATOM, &states);
        let border = style.border() as u32;
        let extents = if self.needs_frame() { [border, border, style.top() as u32, border] } else { [0; 4] };
        x.set_numbers(self.window, x.atoms.frame_extents, AtomEnum::CARDINAL, &extents);
    }

    /// An app that has asked for another area waits to be told its area, even if that has not changed.
    pub(super) fn confirm_area(&self, x: &mut Connection) {
        let event = ConfigureNotifyEvent {
            response_type: xproto::CONFIGURE_NOTIFY_EVENT,
            event: self.window,
            window: self.window,
            x: self.area.x as i16,
            y: self.area.y as i16,
            width: self.area.width as u16,
            height: self.area.height as u16,
            ..Default::default()
        };
        x.send_event(self.window, EventMask::STRUCTURE_NOTIFY, event);
    }

    /// Puts the main window beneath all others, and any other above them.
    pub(super) fn restack(&self, x: &mut Connection) {
        let mode = if self.is_main { StackMode::BELOW } else { StackMode::ABOVE };
        x.configure(self.window, &ConfigureWindowAux::new().stack_mode(mode));
        if let Some(frame) = &self.frame {
            x.configure(frame.window, &beneath(self.window));
        }
    }

    /// While clicks are caught, each comes to the bridge first, so that it can give the window the keyboard.
    pub(super) fn catch_clicks(&self, x: &mut Connection, catches: bool) {
        let grab_window = self.window;
        if !catches {
            x.send(xproto::UngrabButtonRequest {
                button: ButtonIndex::ANY,
                grab_window,
                modifiers: ModMask::ANY,
            });
            return;
        }
        for button in [ButtonIndex::M1, ButtonIndex::M2, ButtonIndex::M3] {
            x.send(xproto::GrabButtonRequest {
                owner_events: false,
                grab_window,
                event_mask: EventMask::BUTTON_PRESS,
                pointer_mode: GrabMode::SYNC,
                keyboard_mode: GrabMode::ASYNC,
                confine_to: NONE,
                cursor: NONE,
                button,
                modifiers: ModMask::ANY,
            });
        }
    }

    pub(super) fn can_be_focused(&self, x: &Connection) -> bool {
        self.is_interactive()
            && (self.hints.accepts_focus || self.hints.protocols.contains(&x.atoms.take_focus))
    }

    pub(super) fn focus(&self, x: &mut Connection) {
        if self.hints.accepts_focus {
            x.send(xproto::SetInputFocusRequest {
                revert_to: InputFocus::POINTER_ROOT,
                focus: self.window,
                time: CURRENT_TIME,
            });
        }
        if self.hints.protocols.contains(&x.atoms.take_focus) {
            self.send_protocol(x, x.atoms.take_focus);
        }
    }

    /// A program that can't be asked to close its window loses its connection, as under any window manager.
    pub(super) fn close(&self, x: &mut Connection) {
        if self.hints.protocols.contains(&x.atoms.delete_window) {
            self.send_protocol(x, x.atoms.delete_window);
        } else {
            x.send(xproto::KillClientRequest { resource: self.window });
        }
    }

    pub fn centre(&self) -> (u32, u32) {
        let Area { x, y, width, height } = self.area;
        ((x + width / 2).max(0) as u32, (y + height / 2).max(0) as u32)
    }

    pub fn answers_pings(&self) -> bool {
        self.answers_pings
    }

    pub fn ping(&self, x: &mut Connection) {
        self.send_protocol(x, x.atoms.ping);
    }

    fn send_protocol(&self, x: &mut Connection, protocol: Atom) {
        let message = ClientMessageEvent::new(
            32,
            self.window,
            x.atoms.protocols,
            [protocol, CURRENT_TIME, self.window, 0, 0],
        );
        x.send_event(self.window, EventMask::NO_EVENT, message);
    }
}

fn beneath(window: Window) -> ConfigureWindowAux {
    ConfigureWindowAux::new().sibling(window).stack_mode(StackMode::BELOW)
}
