//! The bars above and below the grid.

use crate::{Sheets, Step, selection};
use egui::{Align, Button, Key, Layout, Modifiers, TextEdit, Ui, vec2};
use pico_sdk::documents::{self, Document};
use pico_sdk::links;
use sheets_workbook::{Axis, Outcome};

const FORMATS: [(&str, &str); 6] = [
    ("General", "general"),
    ("1,234.50", "#,##0.00"),
    ("1,235", "#,##0"),
    ("12%", "0%"),
    ("$1,234.50", "$#,##0.00"),
    ("2026-12-31", "yyyy-mm-dd"),
];

impl Sheets {
    pub fn tools(&mut self, ui: &mut Ui) -> Outcome {
        let shifted = Modifiers::COMMAND | Modifiers::SHIFT;
        // With Shift first, since the plain shortcut matches that too.
        let [save_as, redo] =
            [Key::S, Key::Z].map(|key| ui.input_mut(|input| input.consume_key(shifted, key)));
        if tool(ui, "New", Key::N) {
            self.leave(Step::New)?;
        }
        if tool(ui, "Open…", Key::O) {
            choose_file()?.map_or(Ok(()), |document| self.leave(Step::Open(document)))?;
        }
        let mut opens_beside = false;
        let recent = ui.menu_button("Recent", |ui| {
            opens_beside = ui.button("Open in another tab…").clicked();
            ui.separator();
            let recent = documents::recent().unwrap_or_default();
            if recent.is_empty() {
                ui.weak("No files yet");
            }
            recent.into_iter().take(12).fold(None, |chosen, document| {
                ui.button(&document.name).clicked().then_some(document).or(chosen)
            })
        });
        recent.inner.flatten().map_or(Ok(()), |document| self.leave(Step::Open(document)))?;
        if opens_beside && let Some(document) = choose_file()? {
            links::open(&links::with_path(&document.id.to_string()))
                .map_err(|error| format!("No tab could be opened: {error}"))?;
        }
        let (save, save_as) = (tool(ui, "Save", Key::S), ui.button("Save as…").clicked() || save_as);
        if save || save_as {
            self.commit().and_then(|()| self.book.save(save_as))?;
        }
        ui.separator();
        ui.add_enabled_ui(self.edit.is_none(), |ui| {
            if tool(ui, "Undo", Key::Z) {
                self.book.undo()?;
            }
            if tool(ui, "Redo", Key::Y) || redo {
                self.book.redo()?;
            }
            ui.separator();
            self.styles(ui)
        })
        .inner
    }

    fn styles(&mut self, ui: &mut Ui) -> Outcome {
        let workbook = &mut self.book.workbook;
        let area = self.selection.area();
        let (row, column) = self.selection.active;
        let font = workbook.model().get_cell_style(area.sheet, row, column)?.font;
        for (name, key, path, is_on) in
            [("Bold", Key::B, "font.b", font.b), ("Italic", Key::I, "font.i", font.i)]
        {
            if tool(ui, name, key) {
                workbook.set_style(&area, path, &(!is_on).to_string())?;
            }
        }
        let sides = [("Left", "left"), ("Centre", "center"), ("Right", "right")];
        let fills = [
            ("None", ""),
            ("Yellow", "#FFF2B3"),
            ("Green", "#D5F2DC"),
            ("Blue", "#D6E8FF"),
            ("Red", "#FFD9D9"),
        ];
        for (name, path, choices) in [
            ("Align", "alignment.horizontal", &sides[..]),
            ("Format", "num_fmt", &FORMATS),
            ("Colour", "fill.color", &fills),
        ] {
            menu(ui, name, choices).map_or(Ok(()), |value| workbook.set_style(&area, path, value))?;
        }
        let changes =
            ["Insert rows", "Insert columns", "Delete rows", "Delete columns", "Fill down", "Fill right"];
        match menu(ui, "Cells", &changes.iter().copied().zip(0..).collect::<Vec<_>>()) {
            Some(0) => workbook.insert(Axis::Rows, &area),
            Some(1) => workbook.insert(Axis::Columns, &area),
            Some(2) => workbook.delete(Axis::Rows, &area),
            Some(3) => workbook.delete(Axis::Columns, &area),
            Some(4) => workbook.fill(Axis::Rows, &area),
            Some(_) => workbook.fill(Axis::Columns, &area),
            None => Ok(()),
        }
    }

    pub fn formula_bar(&mut self, ui: &mut Ui) {
        ui.add_sized(vec2(64.0, 22.0), egui::Label::new(selection::name(self.selection.active)));
        let mut shown = self.edit.as_ref().map_or_else(|| self.content(), |edit| edit.text.clone());
        let text = self.edit.as_mut().filter(|edit| edit.in_bar).map_or(&mut shown, |edit| &mut edit.text);
        let field = TextEdit::singleline(text).id(egui::Id::new(("edit", true))).desired_width(f32::INFINITY);
        if ui.add(field.margin(vec2(6.0, 3.0))).has_focus()
            && self.edit.as_ref().is_none_or(|edit| !edit.in_bar)
        {
            match ui.input(|input| input.pointer.any_down() || input.pointer.any_released()) {
                true => self.begin_edit(ui, shown, true),
                false => ui.memory_mut(|memory| memory.stop_text_input()),
            }
        }
    }

    pub fn sheet_tabs(&mut self, ui: &mut Ui) -> Outcome {
        let sheets = self.book.workbook.model().get_worksheets_properties();
        for (index, sheet) in (0..).zip(&sheets).filter(|(_, sheet)| sheet.state == "visible") {
            let tab = ui.selectable_label(index == self.selection.sheet, &sheet.name);
            if tab.clicked() {
                self.commit()?;
                self.selection.sheet = index;
            }
            let mut outcome = Ok(());
            egui::Popup::context_menu(&tab)
                .close_behavior(egui::PopupCloseBehavior::CloseOnClickOutside)
                .show(|ui| {
                    let mut name =
                        ui.data(|data| data.get_temp(tab.id)).unwrap_or_else(|| sheet.name.clone());
                    if ui.text_edit_singleline(&mut name).changed() && !name.trim().is_empty() {
                        outcome = self.book.workbook.rename_sheet(index, &name);
                    }
                    ui.data_mut(|data| data.insert_temp(tab.id, name));
                    if ui.add_enabled(sheets.len() > 1, Button::new("Delete sheet")).clicked() {
                        outcome = self.book.workbook.delete_sheet(index);
                        ui.close();
                    }
                });
            outcome?;
        }
        if ui.button("➕").on_hover_text("Add a sheet").clicked() {
            self.commit().and_then(|()| self.book.workbook.add_sheet())?;
            self.selection.sheet = sheets.len() as u32;
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            ui.weak(self.book.status());
            self.selection.summary(self.book.workbook.model()).map(|summary| ui.label(summary));
            if self.book.workbook.shows_saved_result(self.selection.address()) {
                ui.label("The file's saved result: Sheets can't calculate this formula");
            }
        });
        Ok(())
    }
}

/// A button, with Ctrl and this key as its shortcut.
fn tool(ui: &mut Ui, name: &str, key: Key) -> bool {
    ui.add(Button::new(name).sense(egui::Sense::CLICK))
        .on_hover_text(format!("Ctrl+{}", key.name()))
        .clicked()
        || ui.is_enabled() && ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, key))
}

fn menu<T: Copy>(ui: &mut Ui, name: &str, choices: &[(&str, T)]) -> Option<T> {
    let items = |ui: &mut Ui| {
        choices
            .iter()
            .fold(None, |chosen, &(name, value)| ui.button(name).clicked().then_some(value).or(chosen))
    };
    ui.menu_button(name, items).inner.flatten()
}

fn choose_file() -> Outcome<Option<Document>> {
    documents::edit(&["xlsx"]).map_err(|error| format!("No file could be chosen: {error}"))
}
