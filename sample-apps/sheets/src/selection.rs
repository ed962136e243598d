//! The chosen cells, and what can be done to all of them.

use crate::book::Outcome;
use ironcalc::base::UserModel;
use ironcalc::base::expressions::types::Area;
use ironcalc::base::expressions::utils::number_to_column;
use serde_json::Value;

/// A row and a column, each from 1.
pub type Cell = (i32, i32);
pub const LAST: Cell = (1 << 20, 1 << 14);

pub struct Selection {
    pub sheet: u32,
    /// The cell that typing goes to.
    pub active: Cell,
    /// The far corner.
    pub end: Cell,
    /// The engine's own form of what was last copied, which lets a paste adjust formulas; and whether it was cut.
    copied: Option<(Value, bool)>,
}

impl Default for Selection {
    fn default() -> Self {
        Self { sheet: 0, active: (1, 1), end: (1, 1), copied: None }
    }
}

pub fn column_name(column: i32) -> String {
    number_to_column(column).unwrap_or_default()
}

pub fn name((row, column): Cell) -> String {
    format!("{}{row}", column_name(column))
}

impl Selection {
    pub fn go_to(&mut self, (row, column): Cell, extend: bool) {
        self.end = (row.clamp(1, LAST.0), column.clamp(1, LAST.1));
        self.active = if extend { self.active } else { self.end };
    }

    /// The top left, and the bottom right.
    pub fn corners(&self) -> (Cell, Cell) {
        let (one, other) = (self.active, self.end);
        ((one.0.min(other.0), one.1.min(other.1)), (one.0.max(other.0), one.1.max(other.1)))
    }

    pub fn area(&self) -> Area {
        let ((row, column), last) = self.corners();
        Area { sheet: self.sheet, row, column, width: last.1 - column + 1, height: last.0 - row + 1 }
    }

    /// Such as "Sum 12 · Average 4 · Count 3", for two numbers or more.
    pub fn summary(&self, model: &UserModel<'_>) -> Option<String> {
        let ((first, last), model) = (self.corners(), model.get_model());
        let used = model.workbook.worksheet(self.sheet).ok().filter(|_| first != last)?.dimension();
        let cells = (first.0..=last.0.min(used.max_row))
            .flat_map(|row| (first.1..=last.1.min(used.max_column)).map(move |column| (row, column)));
        let numbers =
            cells.filter_map(|(row, column)| match model.get_cell_value_by_index(self.sheet, row, column) {
                Ok(ironcalc::base::cell::CellValue::Number(number)) => Some(number),
                _ => None,
            });
        let (sum, count) = numbers.fold((0.0, 0), |(sum, count), number| (sum + number, count + 1));
        let tidy = |number: f64| (number * 1e6).round() / 1e6;
        (count > 1)
            .then(|| format!("Sum {} · Average {} · Count {count}", tidy(sum), tidy(sum / f64::from(count))))
    }

    /// Returns the values, with tabs between them.
    pub fn copy(&mut self, model: &mut UserModel<'_>, is_cut: bool) -> Outcome<String> {
        self.tell(model)?;
        let copied = serde_json::to_value(model.copy_to_clipboard()?).map_err(|error| error.to_string())?;
        Ok(self.copied.insert((copied, is_cut)).0["csv"].as_str().unwrap_or_default().into())
    }

    pub fn paste(&mut self, model: &mut UserModel<'_>, text: &str) -> Outcome {
        self.tell(model)?;
        let Some((copied, is_cut)) = self.copied.as_mut().filter(|(copied, _)| copied["csv"] == text) else {
            return model.paste_csv_string(&self.area(), text);
        };
        let (sheet, range, cells) = serde_json::from_value(
            ["sheet", "range", "data"].map(|field| copied[field].clone()).to_vec().into(),
        )
        .map_err(|error| error.to_string())?;
        model.paste_from_clipboard(sheet, range, &cells, std::mem::take(is_cut))
    }

    /// Continues the first row, or the first column, over the rest.
    pub fn fill(&self, model: &mut UserModel<'_>, downwards: bool) -> Outcome {
        let (area, (_, last)) = (self.area(), self.corners());
        match downwards {
            true if area.height > 1 => model.auto_fill_rows(&Area { height: 1, ..area }, last.0),
            false if area.width > 1 => model.auto_fill_columns(&Area { width: 1, ..area }, last.1),
            _ => Ok(()),
        }
    }

    fn tell(&self, model: &mut UserModel<'_>) -> Outcome {
        let (first, last) = self.corners();
        model.set_selected_sheet(self.sheet)?;
        model.set_selected_cell(first.0, first.1)?;
        model.set_selected_range(first.0, first.1, last.0, last.1)
    }
}
