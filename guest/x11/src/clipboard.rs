//! Carries text between X's clipboard and the desktop's.
//!
//! The shell gives the desktop's text only when the user presses the keys for pasting. The bridge then becomes the
//! owner of X's clipboard, just before the app sees those keys. It is the owner from the start too, since some apps
//! turn their Paste command off while nobody offers text.

use crate::connection::{Connection, NONE, RawEvent};
use crate::host::Tab;
use alloc::string::String;
use alloc::vec::Vec;
use pico_services::clipboard::MAX_TEXT;
use x11rb_protocol::protocol::xfixes::{self, SelectionEvent, SelectionEventMask};
use x11rb_protocol::protocol::xproto::{
    self, Atom, AtomEnum, CreateWindowAux, EventMask, Property, PropertyNotifyEvent, SelectionNotifyEvent,
    SelectionRequestEvent, Window,
};

pub struct Clipboard {
    window: Window,
    /// What the desktop's clipboard held when the bridge last read or wrote it.
    text: String,
    app_is_owner: bool,
    /// A long text that the app is sending in pieces.
    incoming: Option<Vec<u8>>,
}

impl Clipboard {
    pub fn new(x: &mut Connection) -> Self {
        let window = x.create_window(x.root, &CreateWindowAux::new().event_mask(EventMask::PROPERTY_CHANGE));
        x.own_selection(window, x.atoms.clipboard);
        let event_mask = SelectionEventMask::SET_SELECTION_OWNER
            | SelectionEventMask::SELECTION_WINDOW_DESTROY
            | SelectionEventMask::SELECTION_CLIENT_CLOSE;
        x.send(xfixes::SelectSelectionInputRequest { window, selection: x.atoms.clipboard, event_mask });
        Self { window, text: String::new(), app_is_owner: false, incoming: None }
    }

    /// Offers the app what the user is pasting.
    pub fn paste(&mut self, x: &mut Connection, text: String) {
        // Unless something has been copied elsewhere since, the app's own copy is better: it may be more than text.
        if self.app_is_owner && (text.is_empty() || text == self.text) {
            return;
        }
        self.text = text;
        self.app_is_owner = false;
        x.own_selection(self.window, x.atoms.clipboard);
        // Terminals paste the primary selection. Taking that from an app would unselect what the paste is to replace.
        let primary = AtomEnum::PRIMARY.into();
        if x.ask(xproto::GetSelectionOwnerRequest { selection: primary })
            .is_some_and(|reply| reply.owner == NONE)
        {
            x.own_selection(self.window, primary);
        }
    }

    pub fn handle(&mut self, x: &mut Connection, tab: &mut dyn Tab, event: &RawEvent) {
        let owner_changed = x.event_code(xfixes::X11_EXTENSION_NAME, xfixes::SELECTION_NOTIFY_EVENT);
        if let Some(change) = event.parse(owner_changed) {
            self.on_new_owner(x, change);
        } else if let Some(request) = event.parse(xproto::SELECTION_REQUEST_EVENT) {
            self.serve(x, request);
        } else if let Some(answer) = event.parse(xproto::SELECTION_NOTIFY_EVENT) {
            self.on_answer(x, tab, answer);
        } else if let Some(change) = event.parse::<PropertyNotifyEvent>(xproto::PROPERTY_NOTIFY_EVENT)
            && change.window == self.window
            && change.state == Property::NEW_VALUE
        {
            self.on_piece(x, tab);
        }
    }

    fn on_new_owner(&mut self, x: &mut Connection, change: xfixes::SelectionNotifyEvent) {
        self.incoming = None;
        self.app_is_owner = change.owner != NONE && change.owner != self.window;
        let selection = x.atoms.clipboard;
        let time = change.selection_timestamp;
        if self.app_is_owner {
            let target = x.atoms.utf8_string;
            x.send(xproto::ConvertSelectionRequest {
                requestor: self.window,
                selection,
                target,
                property: selection,
                time,
            });
        } else if change.subtype != SelectionEvent::SET_SELECTION_OWNER {
            // The owner has gone, and its text lives on. With that time, this loses to any newer owner.
            x.send(xproto::SetSelectionOwnerRequest { owner: self.window, selection, time });
        }
    }

    fn on_answer(&mut self, x: &mut Connection, tab: &mut dyn Tab, answer: SelectionNotifyEvent) {
        if answer.property == NONE {
            // The app has copied something that is not text. Older text must not be pasted in its place.
            return self.copy(tab, &[]);
        }
        match self.take_property(x) {
            Some(reply) if reply.type_ == x.atoms.incr => self.incoming = Some(Vec::new()),
            Some(reply) => self.copy(tab, &reply.value),
            None => {}
        }
    }

    fn on_piece(&mut self, x: &mut Connection, tab: &mut dyn Tab) {
        let Some(mut text) = self.incoming.take() else { return };
        let Some(piece) = self.take_property(x) else { return };
        if piece.value.is_empty() {
            return self.copy(tab, &text);
        }
        // The rest of a text that is too long is still taken, so that the app is not left waiting.
        if text.len() <= MAX_TEXT {
            text.extend(piece.value);
        }
        self.incoming = Some(text);
    }

    /// Deleting the property asks its sender for the next piece, if there is one.
    fn take_property(&self, x: &mut Connection) -> Option<xproto::GetPropertyReply> {
        let reply = x.property(self.window, x.atoms.clipboard, MAX_TEXT + 1);
        x.send(xproto::DeletePropertyRequest { window: self.window, property: x.atoms.clipboard });
        reply
    }

    fn copy(&mut self, tab: &mut dyn Tab, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes);
        if tab.write_clipboard(&text) {
            self.text = text.into_owned();
        }
    }

    fn serve(&self, x: &mut Connection, request: SelectionRequestEvent) {
        let SelectionRequestEvent { requestor, target, .. } = request;
        // The oldest clients name no property.
        let property = if request.property == NONE { target } else { request.property };
        let latin1: Atom = AtomEnum::STRING.into();
        if target == x.atoms.targets {
            let targets = [x.atoms.targets, x.atoms.utf8_string, x.atoms.plain_text, latin1];
            x.set_numbers(requestor, property, AtomEnum::ATOM, &targets);
        } else if target == x.atoms.utf8_string || target == x.atoms.plain_text {
            x.set_bytes(requestor, property, target, self.text.as_bytes());
        } else if target == latin1 {
            let bytes: Vec<u8> =
                self.text.chars().map(|character| character.try_into().unwrap_or(b'?')).collect();
            x.set_bytes(requestor, property, target, &bytes);
        } else {
            return x.answer_selection_request(request, None);
        }
        x.answer_selection_request(request, Some(property));
    }
}
