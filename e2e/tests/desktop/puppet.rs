//! The test's end of the `puppet` app's socket.

use pico_e2e::process::eventually;
use pico_services::display::Event;
use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

pub const COLOUR: u32 = 0x12_3456;
pub const DENIED: &str = "PermissionDenied";

pub struct Puppet {
    socket: BufReader<TcpStream>,
    events: VecDeque<Event>,
}

impl Puppet {
    pub fn accept(listener: &TcpListener) -> Self {
        listener.set_nonblocking(true).unwrap();
        let stream = eventually("the app to call", || listener.accept().ok()).0;
        stream.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
        Self { socket: BufReader::new(stream), events: VecDeque::new() }
    }

    pub fn tell(&self, line: &str) {
        self.socket.get_ref().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn answer(&mut self) -> String {
        loop {
            if let Some(answer) = self.next_line() {
                return answer;
            }
        }
    }

    #[track_caller]
    pub fn ask(&mut self, line: &str) -> String {
        self.tell(line);
        self.answer()
    }

    #[track_caller]
    pub fn does(&mut self, line: &str) {
        assert_eq!(self.ask(line), "done", "{line}");
    }

    /// The events up to the next of this kind and code, which is the last.
    #[track_caller]
    pub fn until(&mut self, kind: u32, code: impl Into<u32>) -> Vec<Event> {
        let code = code.into();
        loop {
            match self.events.iter().position(|event| (event.kind, event.code) == (kind, code)) {
                Some(last) => return self.events.drain(..=last).collect(),
                None => assert_eq!(self.next_line(), None),
            }
        }
    }

    /// The text that is typed, up to a full stop.
    #[track_caller]
    pub fn sentence(&mut self) -> String {
        self.until(Event::TEXT, '.')
            .iter()
            .filter(|event| event.kind == Event::TEXT)
            .filter_map(|event| char::from_u32(event.code))
            .collect()
    }

    /// All that have come.
    pub fn events(&mut self) -> Vec<Event> {
        self.ask("size");
        self.events.drain(..).collect()
    }

    /// Waits for the app to end.
    pub fn ends(mut self) {
        let error = std::io::copy(&mut self.socket, &mut std::io::sink()).err();
        assert!(error.is_none_or(|error| error.kind() == std::io::ErrorKind::ConnectionReset));
    }

    /// Returns an answer, and keeps an event.
    #[track_caller]
    fn next_line(&mut self) -> Option<String> {
        let mut line = String::new();
        assert!(
            self.socket.read_line(&mut line).is_ok_and(|length| length > 0),
            "the app fell silent after {:?}",
            self.events
        );
        let Some(fields) = line.trim_end().strip_prefix("event ") else {
            return Some(line[2..].trim_end().into());
        };
        let numbers: Vec<i32> = fields.split(' ').map(|field| field.parse().unwrap()).collect();
        let [kind, code, modifiers] = [0, 1, 4].map(|index| numbers[index].cast_unsigned());
        self.events.push_back(Event { kind, code, x: numbers[2], y: numbers[3], modifiers });
        None
    }
}
