//! One program's connection: D-Bus's greeting, and the answers that the daemon and AT-SPI's registry would give.

use crate::session::Names;
use crate::wire::{self, DAEMON, Message, Outgoing, Reader, Writer, field};
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

/// The path of a program's topmost object, and of the registry's.
pub const ROOT: &str = "/org/a11y/atspi/accessible/root";
/// The bus name of the registry, which is the screen reader too.
const OWN_NAME: &str = ":1.0";
/// A program sends only the events that somebody has asked the registry for.
const WANTED_EVENTS: [&str; 3] = ["Object:", "Window:", "Focus:"];
const MAX_MESSAGE: usize = 16 << 20;

/// Which bus a program has connected to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Session,
    Accessibility,
}

pub struct Connection {
    pub incoming: Vec<u8>,
    pub outgoing: Vec<u8>,
    /// The program's bus name.
    name: String,
    /// On the session bus.
    names: Option<Names>,
    has_begun: bool,
    last_serial: u32,
}

pub enum Heard {
    Nothing,
    Nonsense,
    /// The program's controls have changed. If it `registers`, it has only now offered them.
    Change {
        registers: bool,
    },
    /// An error has an empty body.
    Reply {
        serial: u32,
        body: Vec<u8>,
    },
}

/// The whole name of one of AT-SPI's interfaces.
pub fn atspi(interface: &str) -> String {
    format!("org.a11y.atspi.{interface}")
}

impl Connection {
    pub fn new(number: u32, kind: Kind) -> Self {
        let names = (kind == Kind::Session).then(Names::default);
        let name = format!(":1.{}", u64::from(number) + 1);
        Self { incoming: Vec::new(), outgoing: Vec::new(), name, names, has_begun: false, last_serial: 0 }
    }

    /// Works through what has come, up to the next thing that is of interest.
    pub fn next(&mut self) -> Heard {
        while !self.has_begun {
            let Some(end) = self.incoming.iter().position(|&byte| byte == b'\n') else {
                return Heard::Nothing;
            };
            let line: Vec<u8> = self.incoming.drain(..=end).collect();
            self.greet(String::from_utf8_lossy(&line).trim_matches(['\0', '\r', '\n']));
        }
        while let Some(length) = Message::length(&self.incoming) {
            if length > MAX_MESSAGE {
                return Heard::Nonsense;
            }
            let Some(bytes) = self.incoming.get(..length) else { break };
            let Some(message) = Message::parse(bytes) else { return Heard::Nonsense };
            self.incoming.drain(..length);
            match message.kind {
                wire::RETURN => return Heard::Reply { serial: message.reply_serial, body: message.body },
                wire::ERROR => return Heard::Reply { serial: message.reply_serial, body: Vec::new() },
                wire::SIGNAL if message.interface.starts_with(&atspi("Event.")) => {
                    return Heard::Change { registers: false };
                }
                wire::CALL => {
                    self.answer(&message);
                    if message.member == "Embed" {
                        return Heard::Change { registers: true };
                    }
                }
                _ => {}
            }
        }
        Heard::Nothing
    }

    /// Returns the number that the reply will have.
    pub fn call(&mut self, path: &str, interface: &str, member: &str, signature: &str, body: &[u8]) -> u32 {
        self.last_serial += 1;
        let fields = [
            (field::PATH, path),
            (field::INTERFACE, interface),
            (field::MEMBER, member),
            (field::DESTINATION, &self.name),
            (field::SENDER, OWN_NAME),
        ];
        let call = Outgoing {
            kind: wire::CALL,
            serial: self.last_serial,
            reply_serial: None,
            fields: &fields,
            signature,
            body,
        };
        self.outgoing.extend(call.encode());
        self.last_serial
    }

    /// Every process of the container is the same user, so whoever asks is let in.
    fn greet(&mut self, line: &str) {
        let words: Vec<&str> = line.split(' ').collect();
        let answer = match words[..] {
            ["BEGIN"] => return self.has_begun = true,
            ["AUTH", "EXTERNAL"] => "DATA",
            ["AUTH", "EXTERNAL", _] | ["DATA", ..] => "OK 7069636f6465736b7069636f6465736b",
            ["AUTH", ..] => "REJECTED EXTERNAL",
            _ => "ERROR",
        };
        self.outgoing.extend(format!("{answer}\r\n").as_bytes());
    }

    fn answer(&mut self, call: &Message) {
        let mut body = Writer::default();
        let signature = match &mut self.names {
            Some(names) => names.answer(&self.name, call, &mut body),
            None => self.write_answer(call, &mut body).ok_or("UnknownMethod"),
        };
        if !call.wants_reply {
            return;
        }
        let error = signature.err().map(|word| format!("{DAEMON}.Error.{word}"));
        if let Some(error) = &error {
            body.text(error);
        }
        let sender = if call.destination == DAEMON || self.names.is_some() { DAEMON } else { OWN_NAME };
        let mut fields = Vec::from([(field::DESTINATION, self.name.as_str()), (field::SENDER, sender)]);
        fields.extend(error.as_deref().map(|error| (field::ERROR_NAME, error)));
        self.last_serial += 1;
        let reply = Outgoing {
            kind: if signature.is_ok() { wire::RETURN } else { wire::ERROR },
            serial: self.last_serial,
            reply_serial: Some(call.serial),
            fields: &fields,
            signature: signature.unwrap_or("s"),
            body: &body.0,
        };
        self.outgoing.extend(reply.encode());
    }

    /// Returns the answer's signature, unless there is no such method.
    fn write_answer(&self, call: &Message, body: &mut Writer) -> Option<&'static str> {
        const ALREADY_RUNNING: u32 = 2;
        Some(match call.member.as_str() {
            "AddMatch" | "RemoveMatch" | "Unembed" => "",
            "Hello" => {
                body.text(&self.name);
                "s"
            }
            "GetNameOwner" => {
                body.text(if Reader::new(&call.body).text() == Some(DAEMON) { DAEMON } else { OWN_NAME });
                "s"
            }
            "StartServiceByName" => {
                body.number(ALREADY_RUNNING);
                "u"
            }
            "Embed" => {
                body.text(OWN_NAME);
                body.text(ROOT);
                "(so)"
            }
            "GetRegisteredEvents" => {
                body.structures(|body| {
                    for event in WANTED_EVENTS {
                        body.align(8);
                        body.text(OWN_NAME);
                        body.text(event);
                    }
                });
                "a(ss)"
            }
            "GetKeystrokeListeners" => {
                body.structures(|_| {});
                "a(souua(iisi)u(bbb))"
            }
            "GetDeviceEventListeners" => {
                body.structures(|_| {});
                "a(sou)"
            }
            // The screen reader has not taken the key.
            "NotifyListenersSync" => {
                body.number(0);
                "b"
            }
            _ => return None,
        })
    }
}
