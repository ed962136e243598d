//! The bridge's connection to the X server.
//!
//! A request that has a reply waits for it. The server never waits for the bridge, so that can't deadlock. Any request
//! may fail because an app has just destroyed the window that it names, so such a failure is `None`, and no error.

use crate::atoms::Atoms;
use crate::host::{Error, Server};
use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::vec;
use alloc::vec::Vec;
use x11rb_protocol::connect::Connect;
use x11rb_protocol::packet_reader::PacketReader;
use x11rb_protocol::protocol::xproto::{
    self, Atom, AtomEnum, ChangeWindowAttributesAux, ConfigureWindowAux, CreateWindowAux, EventMask,
    GetPropertyReply, PropMode, QueryExtensionReply, Setup, Window, WindowClass,
};
use x11rb_protocol::protocol::{damage, randr, xfixes, xtest};
use x11rb_protocol::x11_utils::{ReplyRequest, Request, TryParse, VoidRequest};
use zerocopy::IntoBytes;

/// No window, cursor or atom.
pub const NONE: u32 = 0;
pub const CURRENT_TIME: u32 = 0;
/// The most data that is put in one request. X's limit is 256 KiB, with the header.
pub const MAX_DATA: usize = 128 << 10;

const ERROR: u8 = 0;
const REPLY: u8 = 1;
const EXTENSIONS: [&str; 4] = [
    damage::X11_EXTENSION_NAME,
    randr::X11_EXTENSION_NAME,
    xfixes::X11_EXTENSION_NAME,
    xtest::X11_EXTENSION_NAME,
];
/// The errors that a request gets if its window has just been unmapped or destroyed.
const RACES: [u8; 3] = [xproto::WINDOW_ERROR, xproto::MATCH_ERROR, xproto::DRAWABLE_ERROR];

pub struct Connection {
    server: Box<dyn Server>,
    pub root: Window,
    pub atoms: Atoms,
    extensions: Vec<(&'static str, QueryExtensionReply)>,
    unsent: Vec<u8>,
    /// The low bits of the last request's sequence number.
    sequence: u16,
    /// The ids of this client's resources that are free: those that were released, and then all from `next_id` on.
    released_ids: Vec<u32>,
    next_id: u32,
    receive_buffer: Vec<u8>,
    reader: PacketReader,
    /// Events, errors and replies, in the order in which they came.
    packets: VecDeque<Vec<u8>>,
    failure: Option<Error>,
}

/// An event, in X's own encoding.
pub struct RawEvent(Vec<u8>);

impl RawEvent {
    /// The kind of event, whether the server made it or a client sent it.
    pub fn code(&self) -> u8 {
        self.0[0] & 0x7f
    }

    /// Returns the event as a `T`, if it has that type's code.
    pub fn parse<T: TryParse>(&self, code: u8) -> Option<T> {
        if self.code() == code { parse(&self.0) } else { None }
    }
}

impl Connection {
    pub fn open(mut server: Box<dyn Server>) -> Result<Self, Error> {
        let setup = shake_hands(&mut *server)?;
        let mut connection = Self {
            server,
            root: setup.roots.first().ok_or(Error::Unsupported("a screen"))?.root,
            atoms: Atoms::default(),
            extensions: Vec::new(),
            unsent: Vec::new(),
            sequence: 0,
            released_ids: Vec::new(),
            next_id: setup.resource_id_base,
            receive_buffer: vec![0; 16 << 10],
            reader: PacketReader::new(),
            packets: VecDeque::new(),
            failure: None,
        };
        connection.intern_atoms()?;
        connection.find_extensions()?;
        // Or an app that has grabbed the server, and waits for input, would never get it.
        connection.send(xtest::GrabControlRequest { impervious: true });
        Ok(connection)
    }

    fn intern_atoms(&mut self) -> Result<(), Error> {
        let mut sequence = self.sequence;
        for name in Atoms::NAMES {
            self.queue(xproto::InternAtomRequest { only_if_exists: false, name: name.as_bytes().into() });
        }
        let atoms = Atoms::collect(|| {
            sequence = sequence.wrapping_add(1);
            let reply: xproto::InternAtomReply = parse(&self.await_reply(sequence)?)?;
            Some(reply.atom)
        });
        self.atoms = atoms.ok_or(Error::Disconnected)?;
        Ok(())
    }

    fn find_extensions(&mut self) -> Result<(), Error> {
        for name in EXTENSIONS {
            let reply = self.ask(xproto::QueryExtensionRequest { name: name.as_bytes().into() });
            let extension = reply.filter(|reply| reply.present).ok_or(Error::Unsupported(name))?;
            self.extensions.push((name, extension));
        }
        // An extension offers only what is in the version that its client has named.
        self.ask(xfixes::QueryVersionRequest { client_major_version: 4, client_minor_version: 0 });
        self.ask(damage::QueryVersionRequest { client_major_version: 1, client_minor_version: 1 });
        self.ask(randr::QueryVersionRequest { major_version: 1, minor_version: 3 });
        Ok(())
    }

    pub fn server(&self) -> &dyn Server {
        &*self.server
    }

    /// Returns the code of the extension's event that has this number.
    pub fn event_code(&self, extension: &str, number: u8) -> u8 {
        self.extension(extension).map_or(0, |extension| extension.first_event + number)
    }

    fn extension(&self, name: &str) -> Option<&QueryExtensionReply> {
        self.extensions.iter().find(|(known, _)| *known == name).map(|(_, extension)| extension)
    }

    pub fn new_id(&mut self) -> u32 {
        self.released_ids.pop().unwrap_or_else(|| {
            self.next_id += 1;
            self.next_id
        })
    }

    /// Call it after the request that destroys the resource.
    pub fn release_id(&mut self, id: u32) {
        self.released_ids.push(id);
    }

    /// The request goes out with the next [`ask`](Self::ask) or [`flush`](Self::flush).
    pub fn send(&mut self, request: impl VoidRequest) {
        self.queue(request);
    }

    pub fn ask<R: ReplyRequest>(&mut self, request: R) -> Option<R::Reply> {
        self.queue(request);
        parse(&self.await_reply(self.sequence)?)
    }

    /// Returns when the server has done all that it has been asked, and its events for that have been received.
    pub fn catch_up(&mut self) {
        self.ask(xproto::GetInputFocusRequest);
    }

    fn queue<R: Request>(&mut self, request: R) {
        let extension = R::EXTENSION_NAME.and_then(|name| self.extension(name));
        let (bytes, _) = request.serialize(extension.map_or(0, |extension| extension.major_opcode));
        self.unsent.extend(bytes);
        self.sequence = self.sequence.wrapping_add(1);
    }

    /// Sends the requests that wait. Fails if the connection has been lost, now or earlier.
    pub fn flush(&mut self) -> Result<(), Error> {
        let unsent = core::mem::take(&mut self.unsent);
        if self.failure.is_none() && !unsent.is_empty() {
            self.failure = self.server.send(&unsent).err();
        }
        self.failure.map_or(Ok(()), Err)
    }

    fn await_reply(&mut self, sequence: u16) -> Option<Vec<u8>> {
        self.flush().ok()?;
        let is_answer = |packet: &Vec<u8>| packet[0] <= REPLY && packet[2..4] == sequence.to_ne_bytes();
        loop {
            if let Some(index) = self.packets.iter().position(is_answer) {
                let packet = self.packets.remove(index)?;
                if packet[0] == REPLY {
                    return Some(packet);
                }
                log_error(&packet);
                return None;
            }
            if !self.receive(true) {
                return None;
            }
        }
    }

    /// Reads from the server once. Returns whether anything came.
    pub fn receive(&mut self, may_wait: bool) -> bool {
        let length = self.server.receive(&mut self.receive_buffer, may_wait).unwrap_or_else(|error| {
            self.failure = Some(error);
            0
        });
        let mut bytes = &self.receive_buffer[..length];
        while !bytes.is_empty() {
            let (piece, rest) = bytes.split_at(bytes.len().min(self.reader.remaining_capacity()));
            self.reader.buffer()[..piece.len()].copy_from_slice(piece);
            self.packets.extend(self.reader.advance(piece.len()));
            bytes = rest;
        }
        length > 0
    }

    /// Takes one of the events that have been received.
    pub fn next_event(&mut self) -> Option<RawEvent> {
        loop {
            let packet = self.packets.pop_front()?;
            if packet[0] != ERROR {
                return Some(RawEvent(packet));
            }
            log_error(&packet);
        }
    }

    pub fn has_events(&self) -> bool {
        !self.packets.is_empty()
    }
}

/// The core requests that several modules make.
impl Connection {
    /// The new window is unmapped, and 1 pixel square.
    pub fn create_window(&mut self, parent: Window, attributes: &CreateWindowAux) -> Window {
        let window = self.new_id();
        self.send(xproto::CreateWindowRequest {
            depth: 0,
            wid: window,
            parent,
            x: 0,
            y: 0,
            width: 1,
            height: 1,
            border_width: 0,
            class: WindowClass::INPUT_OUTPUT,
            visual: 0,
            value_list: Cow::Borrowed(attributes),
        });
        window
    }

    pub fn set_attributes(&mut self, window: Window, attributes: &ChangeWindowAttributesAux) {
        self.send(xproto::ChangeWindowAttributesRequest { window, value_list: Cow::Borrowed(attributes) });
    }

    pub fn configure(&mut self, window: Window, changes: &ConfigureWindowAux) {
        self.send(xproto::ConfigureWindowRequest { window, value_list: Cow::Borrowed(changes) });
    }

    pub fn send_event(&mut self, destination: Window, event_mask: EventMask, event: impl Into<[u8; 32]>) {
        let event = Cow::Owned(event.into());
        self.send(xproto::SendEventRequest { propagate: false, destination, event_mask, event });
    }

    pub fn own_selection(&mut self, owner: Window, selection: Atom) {
        self.send(xproto::SetSelectionOwnerRequest { owner, selection, time: CURRENT_TIME });
    }

    /// `property` is where the selection has been put. With none, the request is refused.
    pub fn answer_selection_request(
        &mut self,
        request: xproto::SelectionRequestEvent,
        property: Option<Atom>,
    ) {
        let answer = xproto::SelectionNotifyEvent {
            response_type: xproto::SELECTION_NOTIFY_EVENT,
            sequence: 0,
            time: request.time,
            requestor: request.requestor,
            selection: request.selection,
            target: request.target,
            property: property.unwrap_or(NONE),
        };
        self.send_event(request.requestor, EventMask::NO_EVENT, answer);
    }

    /// Makes the server act as if a device had sent the event with this code.
    pub fn fake_input(&mut self, code: u8, detail: u8) {
        self.send(xtest::FakeInputRequest { type_: code, detail, ..Default::default() });
    }

    /// Returns at most `most` bytes of a property. `None` if the window has no such property.
    pub fn property(&mut self, window: Window, property: Atom, most: usize) -> Option<GetPropertyReply> {
        let reply = self.ask(xproto::GetPropertyRequest {
            delete: false,
            window,
            property,
            type_: AtomEnum::ANY.into(),
            long_offset: 0,
            long_length: most.div_ceil(4) as u32,
        });
        reply.filter(|reply| reply.type_ != NONE)
    }

    /// Returns a short property of 32-bit numbers. One that is missing is empty.
    pub fn numbers(&mut self, window: Window, property: impl Into<Atom>) -> Vec<u32> {
        let reply = self.property(window, property.into(), 256);
        reply.as_ref().and_then(GetPropertyReply::value32).map(Iterator::collect).unwrap_or_default()
    }

    pub fn set_numbers(&mut self, window: Window, property: Atom, kind: impl Into<Atom>, numbers: &[u32]) {
        self.send(xproto::ChangePropertyRequest {
            mode: PropMode::REPLACE,
            window,
            property,
            type_: kind.into(),
            format: 32,
            data_len: numbers.len() as u32,
            data: numbers.as_bytes().into(),
        });
    }

    pub fn set_bytes(&mut self, window: Window, property: Atom, kind: Atom, bytes: &[u8]) {
        for start in (0..bytes.len().max(1)).step_by(MAX_DATA) {
            let piece = &bytes[start..bytes.len().min(start + MAX_DATA)];
            self.send(xproto::ChangePropertyRequest {
                mode: if start == 0 { PropMode::REPLACE } else { PropMode::APPEND },
                window,
                property,
                type_: kind,
                format: 8,
                data_len: piece.len() as u32,
                data: piece.into(),
            });
        }
    }
}

fn shake_hands(server: &mut dyn Server) -> Result<Setup, Error> {
    let (mut handshake, request) = Connect::with_authorization(Vec::new(), Vec::new());
    server.send(&request)?;
    loop {
        let length = server.receive(handshake.buffer(), true)?;
        if handshake.advance(length) {
            return handshake.into_setup().map_err(|_| Error::Refused);
        }
    }
}

fn parse<T: TryParse>(packet: &[u8]) -> Option<T> {
    let parsed = T::try_parse(packet).ok();
    if parsed.is_none() {
        log::warn!("a packet of kind {} from the X server is malformed", packet[0]);
    }
    parsed.map(|(value, _)| value)
}

fn log_error(packet: &[u8]) {
    let error = packet[1];
    let level = if RACES.contains(&error) { log::Level::Debug } else { log::Level::Warn };
    log::log!(level, "the X server answered request {}.{} with error {error}", packet[10], packet[8]);
}
