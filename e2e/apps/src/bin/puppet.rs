//! Calls a test's socket, reports each event there, and uses the desktop's services as each line from it says.
//!
//! Its link ends in `?ADDRESS`. It calls again after each resume.

use pico_sdk::documents::{self, Document};
use pico_sdk::poll::{self, Until};
use pico_sdk::tab::{self, Cursor};
use pico_sdk::{Canvas, Event, Frame, Rect, accessibility, audio, clipboard, life, links, net};
use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

struct Puppet {
    canvas: Canvas,
    colour: u32,
    frames: Vec<Frame>,
    /// Events that a broken connection has kept from the test.
    unreported: VecDeque<Event>,
}

fn main() -> io::Result<()> {
    let address = parse(links::path().rsplit('?').next().unwrap_or_default())?;
    let mut puppet = Puppet {
        canvas: Canvas::open()?,
        colour: 0x12_3456,
        frames: Vec::new(),
        unreported: VecDeque::new(),
    };
    let events = pico_sdk::event_descriptor()?;
    puppet.show(puppet.canvas.bounds())?;
    loop {
        let resumes = life::resumes();
        let outcome = net::connect_to(address, None).and_then(|stream| puppet.serve(&stream, &events));
        if life::resumes() == resumes {
            return outcome;
        }
    }
}

impl Puppet {
    /// Returns when the connection ends.
    fn serve(&mut self, mut stream: &TcpStream, events: &OwnedFd) -> io::Result<()> {
        let resumes = life::resumes();
        let mut lines = BufReader::new(stream).lines();
        loop {
            self.report(stream)?;
            let has_line = poll::wait(&[stream.as_fd(), events.as_fd()].map(Until::Readable), None)?[0];
            for event in pico_sdk::wait_for_events(Some(Duration::ZERO))? {
                if event.kind == Event::RESIZE {
                    self.canvas = Canvas::open()?;
                    self.show(self.canvas.bounds())?;
                }
                self.unreported.push_back(event);
            }
            self.report(stream)?;
            if !has_line {
                continue;
            }
            let Some(line) = lines.next().transpose()? else { return Ok(()) };
            if line == "await-resume" {
                stream.write_all(b"= done\n")?;
                while life::resumes() == resumes {
                    std::thread::sleep(Duration::from_millis(20));
                }
                return Ok(());
            }
            let answer = self.obey(&line).unwrap_or_else(|error| format!("{:?}", error.kind()));
            stream.write_all(format!("= {answer}\n").as_bytes())?;
        }
    }

    fn report(&mut self, mut stream: &TcpStream) -> io::Result<()> {
        while let Some(Event { kind, code, x, y, modifiers }) = self.unreported.front() {
            stream.write_all(format!("event {kind} {code} {x} {y} {modifiers}\n").as_bytes())?;
            self.unreported.pop_front();
        }
        Ok(())
    }

    fn show(&mut self, rect: Rect) -> io::Result<()> {
        self.canvas.fill(self.canvas.bounds(), self.colour);
        self.canvas.present(rect)
    }

    fn obey(&mut self, line: &str) -> io::Result<String> {
        let (verb, rest) = line.split_once(' ').unwrap_or((line, ""));
        let (first, second) = rest.split_once(' ').unwrap_or((rest, ""));
        let describe = |Document { id, name, writable }: Document| format!("{id} {name} {writable}");
        let chosen = |document: Option<Document>| document.map_or("cancelled".into(), describe);
        let document = || parse(first).map(|id| Document { id, name: String::new(), writable: true });
        match verb {
            "size" => return Ok(format!("{:?}", self.canvas.size())),
            "sum" => {
                return Ok(self
                    .canvas
                    .pixels()
                    .iter()
                    .map(|&pixel| u64::from(pixel))
                    .sum::<u64>()
                    .to_string());
            }
            "link" => return Ok(links::current()),
            "surroundings" => return Ok(format!("{} {:?}", tab::prefers_dark(), tab::embedder())),
            "paste" => {
                return clipboard::read()
                    .map(|text| format!("{} {}", text.len(), &text[..text.floor_char_boundary(40)]));
            }
            "choose" => return documents::open(&rest.split(' ').collect::<Vec<_>>()).map(chosen),
            "save-as" => return documents::save_as(rest, &[]).map(chosen),
            "recent" => {
                return Ok(documents::recent()?.into_iter().map(describe).collect::<Vec<_>>().join(", "));
            }
            "read" => {
                return document()?.read().map(|bytes| {
                    format!("{} {}", bytes.len(), bytes.iter().map(|&byte| u64::from(byte)).sum::<u64>())
                });
            }
            "write" => document()?.write("x".repeat(parse(second)?).as_bytes())?,
            "copy" => clipboard::write(&second.repeat(parse(first)?))?,
            "copy-html" => clipboard::write_html(first, second)?,
            "paste-html" => return clipboard::read_html(),
            "copy-picture" => {
                let pixels = second.split(' ').map(parse).collect::<io::Result<_>>()?;
                clipboard::write_picture(&clipboard::Picture { width: parse(first)?, height: 1, pixels })?
            }
            "paste-picture" => {
                return clipboard::read_picture()
                    .map(|it| format!("{}x{} {:?}", it.width, it.height, it.pixels));
            }
            "select" => clipboard::select(rest)?,
            "edit-menu" => tab::show_edit_menu(),
            "print" => tab::print(rest.as_bytes())?,
            "tree" => {
                // Each node is its id, its depth, its role and its name.
                let mut tree = Vec::new();
                for fields in rest.split_terminator(';').map(|node| node.split(',').collect::<Vec<_>>()) {
                    let head = accessibility::Head {
                        id: parse(fields[0])?,
                        depth: parse(fields[1])?,
                        role: parse(fields[2])?,
                        states: accessibility::state::PRESSABLE,
                        ..Default::default()
                    };
                    accessibility::Node { head, name: fields[3], value: "" }
                        .encode(|bytes| tree.extend(bytes));
                }
                accessibility::set_tree(&tree)?
            }
            "tone" => _ = audio::play(&vec![[parse(first)?; 2]; parse(second)?])?,
            "fill" => {
                self.colour = u32::from_str_radix(first, 16).map_err(io::Error::other)?;
                self.show(if second.is_empty() { self.canvas.bounds() } else { rect(second)? })?;
            }
            "title" => tab::set_title(&rest.replace("\\n", "\n")),
            "caret" => tab::set_caret(Some(rect(rest)?)),
            "cursor" => tab::set_cursor(if rest == "hand" { Cursor::Hand } else { Cursor::Hidden }),
            "accept" => links::accept()?,
            "set" => links::set(rest)?,
            "open" => links::open(rest)?,
            "follow" => links::follow(rest)?,
            "embed" => self.frames.push(Frame::open(second, rect(first)?)?),
            "move" => self.frames[parse::<usize>(first)?].move_to(rect(second)?)?,
            "dismiss" => self.frames.clear(),
            "sleep" => std::thread::sleep(Duration::from_secs(parse(first)?)),
            "dropped" => {
                let path = tab::dropped_path(Event { code: parse(rest)?, ..Default::default() })?;
                return Ok(format!("{} has {}", path.display(), std::fs::read_to_string(&path)?));
            }
            "load" => return std::fs::read_to_string(rest),
            "home" => {
                let names =
                    std::fs::read_dir("/data")?.map(|entry| Ok(entry?.file_name().display().to_string()));
                return Ok(names.collect::<io::Result<Vec<_>>>()?.join(" "));
            }
            "store" => std::fs::write("/data/file", rest)?,
            _ => panic!("it was told to {verb}"),
        }
        Ok("done".into())
    }
}

fn parse<T: std::str::FromStr>(text: &str) -> io::Result<T> {
    text.parse().map_err(|_| io::ErrorKind::InvalidData.into())
}

fn rect(text: &str) -> io::Result<Rect> {
    let numbers = text.split(',').map(parse).collect::<io::Result<Vec<u32>>>()?;
    Ok(Rect { x: numbers[0], y: numbers[1], width: numbers[2], height: numbers[3] })
}
