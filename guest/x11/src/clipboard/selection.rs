//! One of X's selections, by the ICCCM's protocol: the bridge either owns it, or fetches it from the app that does.

use super::picture;
use crate::connection::{Connection, NONE, RawEvent};
use alloc::string::String;
use alloc::vec::Vec;
use pico_services::clipboard::Format;
use x11rb_protocol::protocol::xfixes::{self, SelectionEvent, SelectionEventMask};
use x11rb_protocol::protocol::xproto::{
    self, Atom, AtomEnum, CreateWindowAux, EventMask, Property, PropertyNotifyEvent, SelectionNotifyEvent,
    SelectionRequestEvent, Timestamp, Window,
};

/// Each is empty if there is none.
#[derive(Default)]
pub struct Contents {
    pub text: String,
    pub html: Vec<u8>,
    /// As the shell has pictures.
    pub picture: Vec<u8>,
}

pub struct Selection {
    name: Atom,
    window: Window,
    /// What the desktop held when the bridge last read or wrote it.
    shared: Contents,
    /// When the app became the owner, if it is.
    apps_since: Option<Timestamp>,
    /// The app has offered something that has not been asked for.
    is_new: bool,
    fetch: Option<Fetch>,
}

struct Fetch {
    /// The targets that are still to come. The last has been asked for.
    targets: Vec<Atom>,
    /// The start of a long answer, which the app is sending in pieces.
    pieces: Option<Vec<u8>>,
    contents: Contents,
}

impl Selection {
    pub fn watch(x: &mut Connection, name: Atom) -> Self {
        let window = x.create_window(x.root, &CreateWindowAux::new().event_mask(EventMask::PROPERTY_CHANGE));
        let event_mask = SelectionEventMask::SET_SELECTION_OWNER
            | SelectionEventMask::SELECTION_WINDOW_DESTROY
            | SelectionEventMask::SELECTION_CLIENT_CLOSE;
        x.send(xfixes::SelectSelectionInputRequest { window, selection: name, event_mask });
        Self { name, window, shared: Contents::default(), apps_since: None, is_new: false, fetch: None }
    }

    pub fn is_the_apps(&self) -> bool {
        self.apps_since.is_some()
    }

    /// Unless something has been copied elsewhere since, the app keeps its own copy, which may have more formats.
    pub fn offer(&mut self, x: &mut Connection, contents: Contents) {
        let is_empty = contents.text.is_empty() && contents.picture.is_empty();
        let is_same = contents.text == self.shared.text && contents.picture == self.shared.picture;
        let is_on_its_way = self.is_new || self.fetch.is_some();
        if self.is_the_apps() && (is_empty || is_same || is_on_its_way) {
            return;
        }
        self.shared = contents;
        self.apps_since = None;
        x.own_selection(self.window, self.name);
    }

    /// The desktop has taken what was fetched.
    pub fn note_shared(&mut self, contents: Contents) {
        self.shared = contents;
    }

    pub fn fetch_if_new(&mut self, x: &mut Connection) {
        if core::mem::take(&mut self.is_new) {
            let targets = Vec::from([x.atoms.targets]);
            self.fetch = Some(Fetch { targets, pieces: None, contents: Contents::default() });
            self.ask_for(x, x.atoms.targets);
        }
    }

    /// Returns the app's contents, when the last of them has come.
    pub fn handle(&mut self, x: &mut Connection, event: &RawEvent) -> Option<Contents> {
        let owner_changed = x.event_code(xfixes::X11_EXTENSION_NAME, xfixes::SELECTION_NOTIFY_EVENT);
        if let Some(change) = event.parse::<xfixes::SelectionNotifyEvent>(owner_changed)
            && change.selection == self.name
        {
            self.on_new_owner(x, change);
        } else if let Some(request) = event.parse::<SelectionRequestEvent>(xproto::SELECTION_REQUEST_EVENT)
            && request.selection == self.name
        {
            self.serve(x, request);
        } else if let Some(answer) = event.parse::<SelectionNotifyEvent>(xproto::SELECTION_NOTIFY_EVENT)
            && answer.requestor == self.window
        {
            return self.on_answer(x, answer);
        } else if let Some(change) = event.parse::<PropertyNotifyEvent>(xproto::PROPERTY_NOTIFY_EVENT)
            && change.window == self.window
            && change.state == Property::NEW_VALUE
        {
            return self.on_piece(x);
        }
        None
    }

    fn on_new_owner(&mut self, x: &mut Connection, change: xfixes::SelectionNotifyEvent) {
        let time = change.selection_timestamp;
        self.fetch = None;
        self.is_new = change.owner != NONE && change.owner != self.window;
        self.apps_since = self.is_new.then_some(time);
        if change.subtype != SelectionEvent::SET_SELECTION_OWNER {
            // The owner has gone, and its contents live on. With that time, this loses to any newer owner.
            x.send(xproto::SetSelectionOwnerRequest { owner: self.window, selection: self.name, time });
        }
    }

    /// Each target has a property of its own, so that a late answer can't pass for the next.
    fn ask_for(&self, x: &mut Connection, target: Atom) {
        let time = self.apps_since.unwrap_or_default();
        let requestor = self.window;
        x.send(xproto::ConvertSelectionRequest {
            requestor,
            selection: self.name,
            target,
            property: target,
            time,
        });
    }

    fn on_answer(&mut self, x: &mut Connection, answer: SelectionNotifyEvent) -> Option<Contents> {
        self.fetch.as_ref()?.targets.last().filter(|&&target| target == answer.target)?;
        if answer.property == NONE {
            return self.take_answer(x, Vec::new());
        }
        match self.take_property(x, answer.target) {
            Some(reply) if reply.type_ == x.atoms.incr => {
                self.fetch.as_mut()?.pieces = Some(Vec::new());
                None
            }
            reply => self.take_answer(x, reply.map(|reply| reply.value).unwrap_or_default()),
        }
    }

    fn on_piece(&mut self, x: &mut Connection) -> Option<Contents> {
        let target = *self.fetch.as_ref().filter(|fetch| fetch.pieces.is_some())?.targets.last()?;
        let piece = self.take_property(x, target)?.value;
        let pieces = &mut self.fetch.as_mut()?.pieces;
        if piece.is_empty() {
            let whole = pieces.take()?;
            return self.take_answer(x, whole);
        }
        // The rest of an answer that is too long is still taken, so that the app is not left waiting.
        pieces.as_mut().filter(|start| start.len() <= Format::Picture.max_size())?.extend(piece);
        None
    }

    /// Deleting the property asks its sender for the next piece, if there is one.
    fn take_property(&self, x: &mut Connection, property: Atom) -> Option<xproto::GetPropertyReply> {
        let reply = x.property(self.window, property, Format::Picture.max_size() + 1);
        x.send(xproto::DeletePropertyRequest { window: self.window, property });
        reply
    }

    fn take_answer(&mut self, x: &mut Connection, bytes: Vec<u8>) -> Option<Contents> {
        let mut fetch = self.fetch.take()?;
        let target = fetch.targets.pop()?;
        if target == x.atoms.targets {
            fetch.targets = self.choose_targets(x, &bytes);
        } else if target == x.atoms.png {
            fetch.contents.picture = picture::from_png(&bytes).unwrap_or_default();
        } else if target == x.atoms.html {
            let html = String::from_utf8(bytes).unwrap_or_default();
            fetch.contents.html = html.replace('\0', "").into();
        } else {
            fetch.contents.text = String::from_utf8_lossy(&bytes).into_owned();
        }
        let Some(&next) = fetch.targets.last() else { return Some(fetch.contents) };
        self.ask_for(x, next);
        self.fetch = Some(fetch);
        None
    }

    /// Text is asked for even if it is not listed, since the oldest programs list nothing.
    fn choose_targets(&self, x: &Connection, listed: &[u8]) -> Vec<Atom> {
        let atoms = &x.atoms;
        let has = |target: Atom| {
            self.name == atoms.clipboard && listed.chunks(4).any(|atom| atom == target.to_ne_bytes())
        };
        if has(atoms.png) && !has(atoms.utf8_string) {
            Vec::from([atoms.png])
        } else if has(atoms.html) {
            Vec::from([atoms.html, atoms.utf8_string])
        } else {
            Vec::from([atoms.utf8_string])
        }
    }

    fn serve(&self, x: &mut Connection, request: SelectionRequestEvent) {
        let SelectionRequestEvent { requestor, target, .. } = request;
        // The oldest clients name no property.
        let property = if request.property == NONE { target } else { request.property };
        if target == x.atoms.targets {
            x.set_numbers(requestor, property, AtomEnum::ATOM, &self.targets(x));
        } else if let Some(bytes) = self.convert(x, target) {
            x.set_bytes(requestor, property, target, &bytes);
        } else {
            return x.answer_selection_request(request, None);
        }
        x.answer_selection_request(request, Some(property));
    }

    fn targets(&self, x: &Connection) -> Vec<Atom> {
        let Contents { text, html, picture } = &self.shared;
        let mut targets = Vec::from([x.atoms.targets]);
        targets.extend((!picture.is_empty()).then_some(x.atoms.png));
        targets.extend((!html.is_empty()).then_some(x.atoms.html));
        if picture.is_empty() || !text.is_empty() {
            targets.extend([x.atoms.utf8_string, x.atoms.plain_text, AtomEnum::STRING.into()]);
        }
        targets
    }

    fn convert(&self, x: &Connection, target: Atom) -> Option<Vec<u8>> {
        let Contents { text, html, picture } = &self.shared;
        if !self.targets(x).contains(&target) {
            None
        } else if target == x.atoms.png {
            picture::to_png(picture)
        } else if target == x.atoms.html {
            Some(html.clone())
        } else if target == Atom::from(AtomEnum::STRING) {
            Some(text.chars().map(|character| character.try_into().unwrap_or(b'?')).collect())
        } else {
            Some(text.as_bytes().into())
        }
    }
}
