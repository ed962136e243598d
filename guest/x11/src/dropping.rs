//! Drops files on the app's window, as a file manager would. The bridge is the source of a drag, in the XDND protocol.

use crate::connection::{CURRENT_TIME, Connection, RawEvent};
use alloc::format;
use alloc::string::String;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use x11rb_protocol::protocol::xproto::{
    self, Atom, ClientMessageEvent, CreateWindowAux, EventMask, SelectionRequestEvent, Window,
};

const VERSION: u32 = 5;
/// The bit of a target's status that says that it would take the drop.
const ACCEPTS: u32 = 1;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub struct Dropping {
    source: Window,
    /// The files that are still to be offered, as a `text/uri-list`.
    waiting: String,
    /// Those of the last drag, for as long as its target may ask for them.
    offered: String,
    /// The window that has been offered them, until it has answered.
    target: Option<Window>,
}

impl Dropping {
    pub fn new(x: &mut Connection) -> Self {
        let source = x.create_window(x.root, &CreateWindowAux::new());
        Self { source, waiting: String::new(), offered: String::new(), target: None }
    }

    pub fn add(&mut self, path: &[u8]) {
        self.waiting += &format!("file://{}\r\n", percent_encode(path, ESCAPED));
    }

    /// Offers the files that wait to a window, at a point of the screen.
    pub fn offer(&mut self, x: &mut Connection, target: Window, (column, row): (u32, u32)) {
        if self.waiting.is_empty() {
            return;
        }
        self.offered = core::mem::take(&mut self.waiting);
        let Some(&version) = x.numbers(target, x.atoms.drag_aware).first() else { return };
        x.own_selection(self.source, x.atoms.drag_selection);
        self.send(x, target, x.atoms.drag_enter, [version.min(VERSION) << 24, x.atoms.uri_list, 0, 0]);
        self.send(x, target, x.atoms.drag_position, [0, column << 16 | row, CURRENT_TIME, x.atoms.drag_copy]);
        self.target = Some(target);
    }

    /// Returns whether the event was for a drag.
    pub fn handle(&mut self, x: &mut Connection, event: &RawEvent) -> bool {
        if let Some(request) = event.parse::<SelectionRequestEvent>(xproto::SELECTION_REQUEST_EVENT)
            && request.selection == x.atoms.drag_selection
        {
            let has_target = request.target == x.atoms.uri_list;
            if has_target {
                x.set_bytes(request.requestor, request.property, request.target, self.offered.as_bytes());
            }
            x.answer_selection_request(request, has_target.then_some(request.property));
            return true;
        }
        let message = event.parse::<ClientMessageEvent>(xproto::CLIENT_MESSAGE_EVENT);
        let Some(status) = message.filter(|message| message.type_ == x.atoms.drag_status) else {
            return false;
        };
        let [sender, flags, ..] = status.data.as_data32();
        if let Some(target) = self.target.take_if(|target| *target == sender) {
            let end = if flags & ACCEPTS != 0 { x.atoms.drag_drop } else { x.atoms.drag_leave };
            self.send(x, target, end, [0, CURRENT_TIME, 0, 0]);
        }
        true
    }

    fn send(&self, x: &mut Connection, target: Window, kind: Atom, [first, second, third, fourth]: [u32; 4]) {
        let message = ClientMessageEvent::new(32, target, kind, [self.source, first, second, third, fourth]);
        x.send_event(target, EventMask::NO_EVENT, message);
    }
}
