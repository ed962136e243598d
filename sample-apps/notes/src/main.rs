//! Notes: Markdown, with a preview, search, and links to other apps.

mod list;
mod store;
mod trash;

use egui::{CentralPanel, Frame, Id, Key, Layout, Modifiers, Panel, ScrollArea, TextEdit, Ui, vec2};
use egui_commonmark::{CommonMarkCache, CommonMarkViewer};
use list::List;
use pico_egui::Embed;
use pico_sdk::{links, tab};
use std::io;
use std::time::{Duration, Instant};
use store::{Note, State};
use trash::Trash;

/// A link that is still being typed starts no app.
const SETTLING: Duration = Duration::from_millis(700);
/// Changes are synced to the disk this long after the first of them. If that fails, it is tried again as often.
const STORING: Duration = Duration::from_secs(1);
/// A click on Delete this soon after a deletion is the rest of a double click. Desktops allow longer than egui does.
const DOUBLE_CLICK: Duration = Duration::from_millis(500);
/// The room around the text that is being written.
const TEXT_MARGIN: i8 = 16;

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
    /// When to store the notes that are not yet on the disk.
    store_at: Option<Instant>,
    /// Why a note is unsaved.
    save_failure: Option<io::Error>,
    trash: Trash,
    /// When the note that was shown before this one was deleted.
    deleted_at: Option<Instant>,
    /// Why the last use of the trash failed, in words for the user.
    trash_failure: Option<String>,
    /// The title and path that the tab has.
    shown: (String, String),
    wants_keyboard: bool,
}

fn main() -> io::Result<()> {
    // With no window there are no links to accept.
    let _ = links::accept();
    let mut loaded = Notes::load();
    pico_egui::run(|ui| match &mut loaded {
        Ok(notes) => notes.show(ui),
        Err(error) => {
            // Trying again unasked could take `/data` from under an instance that is only restarting.
            if show_failure(ui, error) {
                loaded = Notes::load();
                ui.ctx().request_repaint();
            }
        }
    })
}

/// Says why there are no notes to show. Returns whether the user wants to try again.
fn show_failure(ui: &mut Ui, error: &io::Error) -> bool {
    let page = |ui: &mut Ui| {
        ui.add_space(ui.available_height() / 3.0);
        if error.kind() == io::ErrorKind::ResourceBusy {
            ui.label("Your notes are open elsewhere. Close them there first.");
        } else {
            ui.label(format!("Your notes can't be read: {error}"));
        }
        let button = ui.button("Try again");
        button.request_focus();
        button.clicked()
    };
    CentralPanel::default().show_inside(ui, |ui| ui.vertical_centered(page).inner).inner
}

impl Notes {
    fn load() -> io::Result<Self> {
        Ok(Self { all: store::load()?, trash: Trash::load()?, ..Self::default() })
    }

    fn show(&mut self, ui: &mut Ui) {
        if self.store_at.take_if(|due| *due <= Instant::now()).is_some() {
            self.store();
        }
        if pico_egui::take_link(ui.ctx()) {
            let path = links::path();
            self.select(self.all.iter().position(|note| note.path() == path).unwrap_or(self.current));
            self.shown = Default::default();
        }
        let margin = Frame::side_top_panel(ui.style()).inner_margin(8);
        Panel::left("list").default_size(230.0).frame(margin).show_inside(ui, |ui| {
            let button = ui.add_sized(vec2(ui.available_width(), 28.0), egui::Button::new("New note"));
            if button.clicked() || ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::N)) {
                self.add(self.new_note());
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
        tab::set_unsaved(self.has_unsaved_note());
        if let Some(due) = self.store_at {
            ui.ctx().request_repaint_after(due.saturating_duration_since(Instant::now()));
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
            if ui.button("Delete").clicked()
                && self.deleted_at.is_none_or(|then| then.elapsed() > DOUBLE_CLICK)
            {
                self.delete();
            }
            match self.trash.show(ui) {
                Some(trash::Request::Restore(index)) => self.restore(index),
                Some(trash::Request::Empty) => {
                    self.trash_failure =
                        self.trash.empty().err().map(|error| format!("Not emptied: {error}"));
                }
                None => {}
            }
            let red = ui.visuals().error_fg_color;
            if let Some(error) = self.save_failure.as_ref().filter(|_| self.has_unsaved_note()) {
                ui.colored_label(red, format!("Not saved: {error}"));
            } else if let Some(failure) = &self.trash_failure {
                ui.colored_label(red, failure);
            } else if self.changed.is_some() {
                ui.weak("Saved");
            }
        });
    }

    fn write(&mut self, ui: &mut Ui) {
        let note = &mut self.all[self.current];
        let id = Id::new(("text", &note.name));
        if std::mem::take(&mut self.wants_keyboard) {
            ui.memory_mut(|memory| memory.request_focus(id));
        }
        // The editor reaches to the bottom, so that a click below a short text is a click in it. egui takes its
        // height only in rows, so what is left over goes in the margin.
        let font = egui::TextStyle::Monospace.resolve(ui.style());
        let row_height = ui.fonts_mut(|fonts| fonts.row_height(&font));
        let room = (ui.available_height() - 2.0 * f32::from(TEXT_MARGIN)).max(row_height);
        let bottom = TEXT_MARGIN + (room % row_height) as i8;
        let frame = Frame::new().inner_margin(egui::Margin { bottom, ..egui::Margin::same(TEXT_MARGIN) });
        let mut layouter = |ui: &Ui, text: &dyn egui::TextBuffer, width: f32| {
            let colour = ui.visuals().widgets.inactive.text_color();
            let galley =
                ui.fonts_mut(|fonts| fonts.layout(text.as_str().into(), font.clone(), colour, width));
            pico_egui::shape(ui.ctx(), galley)
        };
        let editor = TextEdit::multiline(&mut note.text)
            .id(id)
            .code_editor()
            .hint_text("# A title")
            .layouter(&mut layouter);
        let editor =
            editor.frame(frame).desired_width(f32::INFINITY).desired_rows((room / row_height) as usize);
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
        if let Err(error) = self.all[self.current].save() {
            self.save_failure = Some(error);
        }
        self.changed = Some(Instant::now());
        self.store_soon();
        // The list and the preview were drawn before the change.
        ui.ctx().request_discard("the note has changed");
    }

    fn store_soon(&mut self) {
        self.store_at.get_or_insert(Instant::now() + STORING);
    }

    fn store(&mut self) {
        for note in &mut self.all {
            if let Err(error) = note.store() {
                self.save_failure = Some(error);
            }
        }
        if self.has_unsaved_note() {
            self.store_soon();
        }
    }

    fn has_unsaved_note(&self) -> bool {
        self.all.iter().any(|note| note.state == State::Unsaved)
    }

    fn new_note(&self) -> Note {
        Note::new(self.all.iter().chain(self.trash.notes()))
    }

    fn add(&mut self, note: Note) {
        self.all.insert(0, note);
        self.list.search.clear();
        self.mode = if self.mode == Mode::Read { Mode::Both } else { self.mode };
        self.select(0);
    }

    fn delete(&mut self) {
        if let Err(error) = self.trash.put(&mut self.all, self.current) {
            self.trash_failure = Some(format!("Not deleted: {error}"));
            return;
        }
        if self.all.is_empty() {
            self.all.push(self.new_note());
        }
        self.select(self.current.min(self.all.len() - 1));
        self.deleted_at = Some(Instant::now());
    }

    fn restore(&mut self, index: usize) {
        match self.trash.restore(index, &self.all) {
            Ok(note) => self.add(note),
            Err(error) => self.trash_failure = Some(format!("Not restored: {error}")),
        }
    }

    fn select(&mut self, index: usize) {
        self.current = index;
        self.changed = None;
        self.deleted_at = None;
        self.trash_failure = None;
        self.wants_keyboard = true;
    }
}
