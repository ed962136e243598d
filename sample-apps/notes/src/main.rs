//! Notes: Markdown, with a preview, search, and links to other apps.

mod list;
mod store;

use egui::{CentralPanel, Frame, Id, Key, Layout, Modifiers, Panel, ScrollArea, TextEdit, Ui, vec2};
use egui_commonmark::{CommonMarkCache, CommonMarkViewer};
use list::List;
use pico_egui::Embed;
use pico_sdk::{links, tab};
use std::io;
use std::time::{Duration, Instant};
use store::Note;

/// A link that is still being typed starts no app.
const SETTLING: Duration = Duration::from_millis(700);

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    Write,
    #[default]
    Both,
    Read,
}

#[derive(Default)]
struct Notes {
    /// Never empty.
    all: Vec<Note>,
    current: usize,
    list: List,
    mode: Mode,
    preview: CommonMarkCache,
    beside: Option<Embed>,
    changed: Option<Instant>,
    deleted: Option<Note>,
    failure: Option<io::Error>,
    /// The title and path that the tab has.
    shown: (String, String),
    wants_keyboard: bool,
}

fn main() -> io::Result<()> {
    // With no window there are no links to accept.
    let _ = links::accept();
    match store::load() {
        Ok(all) => {
            let mut notes = Notes { all, ..Notes::default() };
            pico_egui::run(|ui| notes.show(ui))
        }
        Err(error) => pico_egui::run(|ui| {
            ui.centered_and_justified(|ui| {
                ui.label(format!(
                    "Your notes can't be read: {error}\nIf they are open elsewhere, close them there."
                ))
            });
        }),
    }
}

impl Notes {
    fn show(&mut self, ui: &mut Ui) {
        if pico_egui::take_link(ui.ctx()) {
            let path = links::path();
            self.select(self.all.iter().position(|note| note.path() == path).unwrap_or(self.current));
            self.shown = Default::default();
        }
        let margin = Frame::side_top_panel(ui.style()).inner_margin(8);
        Panel::left("list").default_size(230.0).frame(margin).show_inside(ui, |ui| {
            let button = ui.add_sized(vec2(ui.available_width(), 28.0), egui::Button::new("New note"));
            if button.clicked() || ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::N)) {
                self.add(Note::new(&self.all));
            }
            ui.add_space(4.0);
            self.list.show(ui, &self.all, self.current).into_iter().for_each(|index| self.select(index));
        });
        self.show_beside(ui);
        Panel::top("tools").frame(margin).show_inside(ui, |ui| ui.horizontal(|ui| self.tools(ui)));
        if self.mode == Mode::Both {
            let half = Panel::right("preview").resizable(false).exact_size(ui.available_width() / 2.0);
            half.frame(margin.inner_margin(0)).show_inside(ui, |ui| self.read(ui));
        }
        let fill =
            if self.mode == Mode::Read { ui.visuals().panel_fill } else { ui.visuals().extreme_bg_color };
        CentralPanel::default()
            .frame(Frame::new().fill(fill))
            .show_inside(ui, |ui| if self.mode == Mode::Read { self.read(ui) } else { self.write(ui) });

        let note = &self.all[self.current];
        let shown = (note.title(), note.path());
        if shown != self.shown {
            let _ = links::set(&links::with_path(&shown.1));
            tab::set_title(&shown.0);
            self.shown = shown;
        }
    }

    fn tools(&mut self, ui: &mut Ui) {
        if ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::E)) {
            (self.mode, self.wants_keyboard) =
                (if self.mode == Mode::Read { Mode::Both } else { Mode::Read }, true);
        }
        for (mode, name) in [(Mode::Write, "Write"), (Mode::Both, "Both"), (Mode::Read, "Read")] {
            ui.selectable_value(&mut self.mode, mode, name);
        }
        ui.with_layout(Layout::right_to_left(egui::Align::Center), |ui| {
            if ui.button("Delete").clicked() {
                self.delete();
            }
            if let Some(note) = self.deleted.take_if(|_| ui.button("Undo delete").clicked()) {
                self.failure = note.save().err();
                self.add(note);
            }
            match &self.failure {
                Some(error) => ui.colored_label(ui.visuals().error_fg_color, format!("Not saved: {error}")),
                None => ui.weak(if self.changed.is_some() { "Saved" } else { "" }),
            };
        });
    }

    fn write(&mut self, ui: &mut Ui) {
        let note = &mut self.all[self.current];
        let id = Id::new(("text", &note.name));
        if std::mem::take(&mut self.wants_keyboard) {
            ui.memory_mut(|memory| memory.request_focus(id));
        }
        let room = ui.available_size();
        let editor = TextEdit::multiline(&mut note.text).id(id).code_editor().hint_text("# A title");
        let editor = editor.frame(Frame::new().inner_margin(16)).desired_width(f32::INFINITY).min_size(room);
        if ScrollArea::vertical().id_salt(id).auto_shrink(false).show(ui, |ui| ui.add(editor)).inner.changed()
        {
            self.save(ui);
        }
    }

    fn read(&mut self, ui: &mut Ui) {
        let note = &mut self.all[self.current];
        let (embedded, viewer) = (note.embedded().map(|(line, _)| line.to_owned()), CommonMarkViewer::new());
        // Blanks in place of the embedded app's line, so that a ticked box is at the same offset in the note.
        let place =
            embedded.and_then(|line| note.text.find(&line).map(|start| (start..start + line.len(), line)));
        let mut text = note.text.clone();
        place.iter().for_each(|(range, line)| text.replace_range(range.clone(), &" ".repeat(line.len())));
        let page = |ui: &mut Ui| {
            ui.style_mut().text_styles.values_mut().for_each(|font| font.size += 1.0);
            ui.visuals_mut().widgets.noninteractive.fg_stroke.color =
                ui.visuals().widgets.inactive.text_color();
            viewer.show_mut(ui, &mut self.preview, &mut text).response.changed()
        };
        let area = ScrollArea::vertical().id_salt(("preview", &note.name)).auto_shrink(false);
        if area.show(ui, |ui| Frame::new().inner_margin(16).show(ui, page).inner).inner {
            place.iter().for_each(|(range, line)| text.replace_range(range.clone(), line));
            note.text = text;
            self.save(ui);
        }
    }

    fn show_beside(&mut self, ui: &mut Ui) {
        let whole =
            |target: &str| if target.starts_with('/') { links::sibling(target) } else { target.into() };
        let wanted = self.all[self.current].embedded().map(|(_, target)| whole(target));
        if wanted.as_deref() != self.beside.as_ref().map(Embed::link) {
            match self.changed.and_then(|then| SETTLING.checked_sub(then.elapsed())) {
                Some(wait) => ui.ctx().request_repaint_after(wait),
                None => self.beside = wanted.map(Embed::new),
            }
        }
        if let Some(embed) = &mut self.beside {
            let frame = Frame::new().inner_margin(egui::Margin { left: 5, ..Default::default() });
            let panel = Panel::right("beside").default_size(ui.available_width() / 2.0).min_size(160.0);
            panel.frame(frame).show_inside(ui, |ui| embed.show(ui));
        }
    }

    fn save(&mut self, ui: &Ui) {
        (self.failure, self.changed) = (self.all[self.current].save().err(), Some(Instant::now()));
        // The list and the preview were drawn before the change.
        ui.ctx().request_discard("the note has changed");
    }

    fn add(&mut self, note: Note) {
        self.all.insert(0, note);
        self.list.search.clear();
        self.mode = if self.mode == Mode::Read { Mode::Both } else { self.mode };
        self.select(0);
    }

    fn delete(&mut self) {
        self.failure = self.all[self.current].delete().err();
        if self.failure.is_none() {
            let fresh = (self.all.len() == 1).then(|| Note::new(&self.all));
            self.deleted = Some(self.all.remove(self.current));
            self.all.extend(fresh);
            self.select(self.current.min(self.all.len() - 1));
        }
    }

    fn select(&mut self, index: usize) {
        (self.current, self.changed, self.wants_keyboard) = (index, None, true);
    }
}
