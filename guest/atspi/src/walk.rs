//! One reading of all the controls that a program shows. Many questions are under way at once.

use crate::connection::{Connection, ROOT, atspi};
use crate::control::Control;
use crate::wire::{Reader, Writer};
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::string::String;
use alloc::vec::Vec;
use pico_services::accessibility::{MAX_DEPTH, Node};
use pico_services::display::Rect;

const MAX_CONTROLS: usize = 5000;
/// A control with more children, such as a spreadsheet, would make an object for each if it were asked for them.
const MAX_CHILDREN: u32 = 1000;
/// In bytes, for the text of all controls together.
const MAX_TEXT: usize = 1 << 20;

#[derive(Default)]
pub struct Walk {
    /// The first is the program itself.
    controls: Vec<Control>,
    /// A program may list a control twice, or among its own descendants.
    paths: BTreeSet<String>,
    /// The questions that await replies, by their serial numbers, each with its control's index.
    asked: BTreeMap<u32, (usize, Question)>,
    only_windows_show: bool,
    text_length: usize,
}

#[derive(Clone, Copy)]
enum Question {
    Toolkit,
    States,
    Role,
    Name,
    Bounds,
    ChildCount,
    Children,
    Text,
    Caret,
}

impl Walk {
    pub fn begin(connection: &mut Connection) -> Self {
        let mut walk = Self::default();
        walk.controls.push(Control { path: ROOT.into(), ..Control::default() });
        walk.ask(connection, 0, Question::Toolkit);
        walk.ask(connection, 0, Question::Children);
        walk
    }

    pub fn is_finished(&self) -> bool {
        self.asked.is_empty()
    }

    pub fn take_reply(&mut self, connection: &mut Connection, serial: u32, body: &[u8]) {
        let Some((index, question)) = self.asked.remove(&serial) else { return };
        // A control may go while it is being read, and few have every interface.
        let more = self.note_answer(index, question, Reader::new(body)).unwrap_or_default();
        for (index, question) in more {
            self.ask(connection, index, question);
        }
    }

    /// The controls that show, each before its children, and each with its path.
    pub fn nodes(&self) -> Vec<(&str, Node<'_>)> {
        let mut nodes = Vec::new();
        let mut waiting: Vec<usize> =
            self.controls.iter().take(1).flat_map(|top| top.children.iter().rev()).copied().collect();
        while let Some(index) = waiting.pop() {
            let control = &self.controls[index];
            if control.is_showing(self.only_windows_show) {
                nodes.push((control.path.as_str(), control.node()));
                waiting.extend(control.children.iter().rev());
            }
        }
        nodes
    }

    /// Returns the questions that the answer leads to.
    fn note_answer(
        &mut self,
        index: usize,
        question: Question,
        mut answer: Reader<'_>,
    ) -> Option<Vec<(usize, Question)>> {
        if question.property().is_some() {
            answer.signature()?;
        }
        let control = &mut self.controls[index];
        let mut more: &[Question] = &[];
        match question {
            Question::Toolkit => self.only_windows_show = answer.text()? == "GTK",
            Question::States => {
                let _array_length = answer.number()?;
                control.states = answer.number()?;
                if control.is_showing(self.only_windows_show) {
                    more = &[Question::Role, Question::Name, Question::Bounds, Question::ChildCount];
                }
            }
            Question::Role => {
                control.role = answer.number()?;
                if control.has_text() {
                    more = &[Question::Text, Question::Caret];
                }
            }
            Question::Name => control.name = answer.text()?.into(),
            Question::Bounds => {
                let mut next = || answer.number().map(|number| number.cast_signed().max(0).cast_unsigned());
                control.bounds = Rect { x: next()?, y: next()?, width: next()?, height: next()? };
            }
            Question::ChildCount => {
                if (1..=MAX_CHILDREN).contains(&answer.number()?) && control.depth < MAX_DEPTH {
                    more = &[Question::Children];
                }
            }
            Question::Children => return self.add_children(index, answer),
            Question::Text => {
                let text = answer.text()?;
                control.text = text[..text.floor_char_boundary(MAX_TEXT - self.text_length)].into();
                self.text_length += control.text.len();
            }
            Question::Caret => control.caret = answer.number()?.cast_signed().max(0).cast_unsigned(),
        }
        Some(more.iter().map(|&question| (index, question)).collect())
    }

    fn add_children(&mut self, parent: usize, mut answer: Reader<'_>) -> Option<Vec<(usize, Question)>> {
        let depth = self.controls[parent].depth + 1;
        let mut questions = Vec::new();
        let _array_length = answer.number()?;
        answer.align(8);
        while !answer.is_at_end() && self.controls.len() < MAX_CONTROLS {
            let _bus_name = answer.text()?;
            let path = answer.text()?;
            answer.align(8);
            if self.paths.insert(path.into()) {
                let index = self.controls.len();
                self.controls.push(Control { path: path.into(), depth, ..Control::default() });
                self.controls[parent].children.push(index);
                questions.push((index, Question::States));
            }
        }
        Some(questions)
    }

    fn ask(&mut self, connection: &mut Connection, index: usize, question: Question) {
        const ON_THE_SCREEN: u32 = 0;
        const TO_THE_END: u32 = u32::MAX;
        let path = &self.controls[index].path;
        let mut arguments = Writer::default();
        let serial = if let Some((interface, name)) = question.property() {
            arguments.text(&atspi(interface));
            arguments.text(name);
            connection.call(path, "org.freedesktop.DBus.Properties", "Get", "ss", &arguments.0)
        } else {
            let (interface, member, signature, numbers): (&str, &str, &str, &[u32]) = match question {
                Question::States => ("Accessible", "GetState", "", &[]),
                Question::Role => ("Accessible", "GetRole", "", &[]),
                Question::Bounds => ("Component", "GetExtents", "u", &[ON_THE_SCREEN]),
                Question::Text => ("Text", "GetText", "ii", &[0, TO_THE_END]),
                _ => ("Accessible", "GetChildren", "", &[]),
            };
            numbers.iter().for_each(|&number| arguments.number(number));
            connection.call(path, &atspi(interface), member, signature, &arguments.0)
        };
        self.asked.insert(serial, (index, question));
    }
}

impl Question {
    /// The interface and the name, if it is a property that has the answer.
    fn property(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Toolkit => Some(("Application", "ToolkitName")),
            Self::Name => Some(("Accessible", "Name")),
            Self::ChildCount => Some(("Accessible", "ChildCount")),
            Self::Caret => Some(("Text", "CaretOffset")),
            _ => None,
        }
    }
}
