//! Sheets: a spreadsheet with formulas, which opens and saves `.xlsx`.
//!
//! Each tab has one workbook. The link `sheets/ID` leads to a file that the user has granted.

mod book;
mod draft;
mod editing;
mod file;
mod grid;
mod selection;
mod tools;

use book::Book;
use editing::Edit;
use egui::{CentralPanel, CursorIcon, Frame, Modal, Panel, Sense, TextEdit, Ui, vec2};
use grid::Grid;
use pico_sdk::documents::Document;
use pico_sdk::{life, links, tab};
use selection::Selection;
use sheets_workbook::Outcome;

/// What replaces the workbook.
enum Step {
    New,
    Open(Document),
}

struct Sheets {
    book: Book,
    selection: Selection,
    grid: Grid,
    edit: Option<Edit>,
    /// It waits for the user to say what becomes of their changes.
    pending: Option<Step>,
    failure: Option<String>,
    title: String,
    /// The file that the tab's link names.
    linked: Option<u32>,
    /// How many times the app had been resumed when it last read the user's time zone and language.
    resumes: u32,
}

fn main() -> std::io::Result<()> {
    let mut sheets = Sheets {
        book: Book::resume().map_err(std::io::Error::other)?,
        selection: Selection::default(),
        grid: Grid::default(),
        edit: None,
        pending: None,
        failure: None,
        title: String::new(),
        linked: links::path().parse().ok(),
        resumes: life::resumes(),
    };
    sheets.failure = sheets.linked.and_then(|id| sheets.book.turn_to(id).err());
    pico_egui::run(|ui| sheets.show(ui))
}

impl Sheets {
    fn show(&mut self, ui: &mut Ui) {
        if self.resumes != life::resumes() {
            self.resumes = life::resumes();
            self.book.workbook.settings = book::settings();
        }
        let before = (self.book.status(), self.messages());
        self.failure.take_if(|_| ui.input(|input| input.pointer.any_pressed()));
        self.step(ui, Self::ask_about_changes);
        if self.pending.is_none() {
            self.step(ui, Self::take_keys);
        }
        let frame = Frame::side_top_panel(ui.style()).inner_margin(6);
        Panel::top("tools").frame(frame).show_inside(ui, |ui| {
            ui.horizontal_wrapped(|ui| self.step(ui, Self::tools));
            ui.add_space(3.0);
            ui.horizontal(|ui| self.formula_bar(ui));
        });
        Panel::bottom("sheets")
            .frame(frame)
            .show_inside(ui, |ui| ui.horizontal(|ui| self.step(ui, Self::sheet_tabs)));
        let messages = self.messages();
        if !messages.is_empty() {
            Panel::bottom("messages").frame(frame).resizable(false).show_inside(ui, |ui| {
                ui.colored_label(ui.visuals().error_fg_color, messages.join("\n"));
            });
        }
        let paper = Frame::new().fill(ui.visuals().extreme_bg_color);
        CentralPanel::default().frame(paper).show_inside(ui, |ui| self.step(ui, Self::cells));
        self.step(ui, |sheets, ui| {
            let wait = sheets.book.attend(ui.input(|input| input.focused))?;
            wait.into_iter().for_each(|wait| ui.ctx().request_repaint_after(wait));
            Ok(())
        });
        tab::set_unsaved(self.book.is_unsaved || self.is_typing());
        if before != (self.book.status(), self.messages()) {
            ui.ctx().request_repaint();
        }
        self.link_to_file();
        let title = format!("{}{}", self.book.name(), if self.book.is_unsaved { " •" } else { "" });
        if title != self.title {
            tab::set_title(&title);
            self.title = title;
            ui.ctx().request_repaint();
        }
    }

    fn link_to_file(&mut self) {
        if self.linked != self.book.document() {
            self.linked = self.book.document();
            let path = self.linked.map(|id| id.to_string()).unwrap_or_default();
            if let Err(error) = links::set(&links::with_path(&path)) {
                eprintln!("Can't set the tab's link: {error}");
            }
        }
    }

    fn messages(&self) -> Vec<String> {
        self.book.warning().into_iter().chain(self.failure.clone()).collect()
    }

    /// Shows the user any failure. Undo may have taken the present sheet away.
    fn step(&mut self, ui: &mut Ui, work: impl FnOnce(&mut Self, &mut Ui) -> Outcome) {
        self.failure = work(self, ui).err().or(self.failure.take());
        let count = self.book.workbook.model().get_model().workbook.worksheets.len() as u32;
        self.selection.sheet = self.selection.sheet.min(count.saturating_sub(1));
    }

    fn cells(&mut self, ui: &mut Ui) -> Outcome {
        let area = ui
            .interact(ui.max_rect(), ui.id().with("cells"), Sense::CLICK | Sense::DRAG)
            .on_hover_cursor(CursorIcon::Cell);
        let pointed = self.take_pointer(ui, &area);
        self.grid.lay_out(ui, self.book.workbook.model(), &self.selection);
        self.grid.draw(ui, &self.book.workbook, &self.selection);
        if let Some(edit) = self.edit.as_mut().filter(|edit| !edit.in_bar) {
            let place = self
                .grid
                .place(self.selection.active)
                .unwrap_or(egui::Rect::from_min_size(ui.max_rect().min, vec2(90.0, 25.0)));
            let id = edit.id();
            let field = TextEdit::singleline(&mut edit.text)
                .id(id)
                .clip_text(false)
                .desired_width(place.width() - 8.0);
            let builder = egui::UiBuilder::new().max_rect(place.with_max_x(ui.max_rect().max.x));
            if ui.scope_builder(builder, |ui| ui.add(field.margin(vec2(4.0, 4.0)))).inner.changed() {
                ui.ctx().request_repaint();
            }
        }
        let resized = self.grid.resize_columns(ui);
        resized.map_or(pointed, |(column, width)| {
            self.book.workbook.set_column_width(self.selection.sheet, column, width.into())
        })
    }

    fn leave(&mut self, step: Step) -> Outcome {
        self.commit().and_then(|()| self.book.attend(false))?;
        if self.book.is_unsaved {
            self.pending = Some(step);
            return Ok(());
        }
        self.take(step)
    }

    fn take(&mut self, step: Step) -> Outcome {
        match step {
            Step::New => self.book.clear(),
            Step::Open(document) => self.book.open(document),
        }?;
        (self.selection, self.grid, self.failure) = Default::default();
        Ok(())
    }

    fn ask_about_changes(&mut self, ui: &mut Ui) -> Outcome {
        let Some(step) = self.pending.take() else { return Ok(()) };
        let question = Modal::new(ui.id().with("changes")).show(ui.ctx(), |ui| {
            ui.label(format!("{} has changes that are in no file.", self.book.name()));
            ui.add_space(8.0);
            ui.horizontal(|ui| {
                ["Save them", "Discard them", "Cancel"].map(|answer| ui.button(answer).clicked())
            })
            .inner
        });
        match question.inner {
            [true, ..] => self.book.save(false).and_then(|()| self.leave(step)),
            [_, true, _] => self.take(step),
            [.., cancel] => {
                self.pending = Some(step).filter(|_| !cancel && !question.should_close());
                Ok(())
            }
        }
    }
}
