//! D-Bus's encoding, little-endian, as far as AT-SPI needs it. Each value is aligned from the start of its message or body.

use alloc::string::String;
use alloc::vec::Vec;

/// The name of the bus itself.
pub const DAEMON: &str = "org.freedesktop.DBus";

pub const CALL: u8 = 1;
pub const RETURN: u8 = 2;
pub const ERROR: u8 = 3;
pub const SIGNAL: u8 = 4;
/// A flag: the caller wants no reply.
const NO_REPLY: u8 = 1;
/// The bytes before a header's fields.
const FIXED_HEADER: usize = 16;

/// The codes of a header's fields.
pub mod field {
    pub const PATH: u8 = 1;
    pub const INTERFACE: u8 = 2;
    pub const MEMBER: u8 = 3;
    pub const ERROR_NAME: u8 = 4;
    pub const REPLY_SERIAL: u8 = 5;
    pub const DESTINATION: u8 = 6;
    pub const SENDER: u8 = 7;
    pub const SIGNATURE: u8 = 8;
}

#[derive(Default)]
pub struct Writer(pub Vec<u8>);

pub struct Reader<'a> {
    bytes: &'a [u8],
    offset: usize,
}

/// A message that has come.
#[derive(Default)]
pub struct Message {
    pub kind: u8,
    pub wants_reply: bool,
    pub serial: u32,
    pub reply_serial: u32,
    pub interface: String,
    pub member: String,
    pub destination: String,
    pub body: Vec<u8>,
}

/// A message to send.
pub struct Outgoing<'a> {
    pub kind: u8,
    pub serial: u32,
    pub reply_serial: Option<u32>,
    /// Each with its code.
    pub fields: &'a [(u8, &'a str)],
    pub signature: &'a str,
    pub body: &'a [u8],
}

impl Writer {
    pub fn align(&mut self, alignment: usize) {
        self.0.resize(self.0.len().next_multiple_of(alignment), 0);
    }

    pub fn number(&mut self, number: u32) {
        self.align(4);
        self.0.extend(number.to_le_bytes());
    }

    /// A string or an object's path.
    pub fn text(&mut self, text: &str) {
        self.number(text.len() as u32);
        self.0.extend(text.as_bytes());
        self.0.push(0);
    }

    /// An array whose elements are structures, each of which `write` must align.
    pub fn structures(&mut self, write: impl FnOnce(&mut Self)) {
        self.number(0);
        let length_at = self.0.len() - 4;
        self.align(8);
        let start = self.0.len();
        write(self);
        let length = (self.0.len() - start) as u32;
        self.0[length_at..length_at + 4].copy_from_slice(&length.to_le_bytes());
    }

    fn signature(&mut self, signature: &str) {
        self.0.push(signature.len() as u8);
        self.0.extend(signature.as_bytes());
        self.0.push(0);
    }

    /// The start of a header's field, whose value has this type.
    fn field(&mut self, code: u8, kind: &str) {
        self.align(8);
        self.0.push(code);
        self.signature(kind);
    }
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, offset: 0 }
    }

    pub fn align(&mut self, alignment: usize) {
        self.offset = self.offset.next_multiple_of(alignment);
    }

    pub fn is_at_end(&self) -> bool {
        self.offset >= self.bytes.len()
    }

    pub fn number(&mut self) -> Option<u32> {
        self.align(4);
        Some(u32::from_le_bytes(self.take(4)?.try_into().ok()?))
    }

    pub fn text(&mut self) -> Option<&'a str> {
        let length = self.number()? as usize;
        str::from_utf8(&self.take(length + 1)?[..length]).ok()
    }

    /// A variant begins with the signature of its value.
    pub fn signature(&mut self) -> Option<&'a [u8]> {
        let length = usize::from(self.take(1)?[0]);
        Some(&self.take(length + 1)?[..length])
    }

    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let bytes = self.bytes.get(self.offset..self.offset + length)?;
        self.offset += length;
        Some(bytes)
    }
}

impl Message {
    /// The length of the message at the front of `bytes`, once enough has come to tell.
    pub fn length(bytes: &[u8]) -> Option<usize> {
        let (body_start, body_length) = Self::body_place(bytes)?;
        Some(body_start + body_length)
    }

    /// `bytes` are one whole message.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let [b'l', kind, flags, ..] = *bytes else { return None };
        let (body_start, _) = Self::body_place(bytes)?;
        let mut reader = Reader { bytes: bytes.get(..body_start)?, offset: 8 };
        let mut message = Self {
            kind,
            wants_reply: flags & NO_REPLY == 0,
            serial: reader.number()?,
            body: bytes[body_start..].into(),
            ..Self::default()
        };
        reader.offset = FIXED_HEADER;
        while !reader.is_at_end() {
            match (reader.take(1)?[0], reader.signature()?) {
                (field::REPLY_SERIAL, b"u") => message.reply_serial = reader.number()?,
                (field::INTERFACE, b"s") => message.interface = reader.text()?.into(),
                (field::MEMBER, b"s") => message.member = reader.text()?.into(),
                (field::DESTINATION, b"s") => message.destination = reader.text()?.into(),
                (_, b"s" | b"o") => _ = reader.text()?,
                (_, b"g") => _ = reader.signature()?,
                (_, b"u") => _ = reader.number()?,
                _ => return None,
            }
            reader.align(8);
        }
        Some(message)
    }

    fn body_place(bytes: &[u8]) -> Option<(usize, usize)> {
        let body_length = Reader { bytes, offset: 4 }.number()? as usize;
        let fields_length = Reader { bytes, offset: 12 }.number()? as usize;
        Some(((FIXED_HEADER + fields_length).next_multiple_of(8), body_length))
    }
}

impl Outgoing<'_> {
    pub fn encode(&self) -> Vec<u8> {
        const VERSION: u8 = 1;
        let mut writer = Writer(Vec::from([b'l', self.kind, 0, VERSION]));
        writer.number(self.body.len() as u32);
        writer.number(self.serial);
        writer.structures(|writer| {
            for &(code, text) in self.fields {
                writer.field(code, if code == field::PATH { "o" } else { "s" });
                writer.text(text);
            }
            if let Some(serial) = self.reply_serial {
                writer.field(field::REPLY_SERIAL, "u");
                writer.number(serial);
            }
            if !self.signature.is_empty() {
                writer.field(field::SIGNATURE, "g");
                writer.signature(self.signature);
            }
        });
        writer.align(8);
        writer.0.extend(self.body);
        writer.0
    }
}
