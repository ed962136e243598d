//! What the pointer and the wheel do: select and scroll, unless the program has asked for them.

use super::{Action, Terminal};
use crate::modes;
use crate::mouse::Mouse;
use crate::selection::{Place, Selection, Unit};
use pico_services::display::{Event, key};

const LEFT_BUTTON: u32 = 0;
const MIDDLE_BUTTON: u32 = 2;
/// The longest time between the presses of a double click, in milliseconds.
const DOUBLE_CLICK: u64 = 400;
/// The most keys or reports that one turn of the wheel sends.
const MAX_STEPS: u32 = 64;

#[derive(Default)]
pub struct Pointer {
    mouse: Mouse,
    /// The wheel's travel that doesn't yet make a step, in pixels.
    travel: i32,
    /// When the left button last began a selection, in milliseconds.
    pressed_at: u64,
}

impl Terminal {
    pub(super) fn take_pointer(&mut self, event: Event, milliseconds: u64) -> Option<Action> {
        let position = self.painter.cell_at(event.x, event.y);
        let is_dragging = self.selection.is_some_and(|selection| selection.is_dragging);
        if self.reports_mouse(event) && !is_dragging {
            let report = self.pointer.mouse.report(event, position, &self.emulator.screen.modes);
            self.unread.push_bytes(&report.unwrap_or_default());
            self.changed |= self.selection.take_if(|_| event.kind == Event::POINTER_DOWN).is_some();
            return None;
        }
        if event.kind == Event::POINTER_DOWN && event.code == MIDDLE_BUTTON {
            return Some(Action::Paste);
        }
        self.pointer.mouse.position = position;
        if is_dragging && event.kind == Event::POINTER_MOVE {
            self.scroll(self.painter.edge_passed(event.y));
        }
        let first_row = self.emulator.screen.grid.first_in_view();
        let place = Place { row: first_row + position.row, column: position.column };
        let before = self.selection;
        match (event.kind, &mut self.selection) {
            (Event::POINTER_DOWN, _) if event.code == LEFT_BUTTON => {
                self.begin_selection(place, milliseconds)
            }
            (Event::POINTER_MOVE, Some(selection)) if is_dragging => selection.end = place,
            (Event::POINTER_UP, Some(selection)) if event.code == LEFT_BUTTON => {
                selection.is_dragging = false
            }
            _ => {}
        }
        self.changed |= self.selection != before;
        let ended = self.selection.filter(|selection| is_dragging && !selection.is_dragging)?;
        let text = ended.text(&self.emulator.screen.grid);
        (!text.is_empty()).then_some(Action::Select(text))
    }

    pub(super) fn take_wheel(&mut self, event: Event) {
        let reports_mouse = self.reports_mouse(event);
        let step = if reports_mouse { self.painter.wheel_click() } else { self.painter.row_height() as i32 };
        let travel = self.pointer.travel.saturating_add(event.y);
        self.pointer.travel = travel % step;
        let steps = travel / step;
        let count = steps.unsigned_abs().min(MAX_STEPS);
        let modes = &self.emulator.screen.modes;
        if reports_mouse {
            let report = self.pointer.mouse.report_wheel(event, steps > 0, modes).unwrap_or_default();
            self.unread.push_bytes(&report.repeat(count as usize));
        } else if self.passes_keys() && self.emulator.shows_other_screen() && modes.has(modes::WHEEL_KEYS) {
            let code = if steps > 0 { key::UP } else { key::DOWN };
            for _ in 0..count {
                self.pass_key(Event { kind: Event::KEY_DOWN, code, ..Event::default() });
            }
        } else {
            self.scroll(steps as isize);
        }
    }

    /// With Shift, the user can select whatever the program has asked for.
    fn reports_mouse(&self, event: Event) -> bool {
        let is_asked_for = self.passes_keys() && self.emulator.screen.modes.mouse().is_some();
        is_asked_for && event.modifiers & Event::SHIFT == 0
    }

    fn begin_selection(&mut self, place: Place, milliseconds: u64) {
        let is_quick = milliseconds.saturating_sub(self.pointer.pressed_at) <= DOUBLE_CLICK;
        let unit = match self.selection {
            Some(last) if is_quick && last.anchor == place => last.unit.after_another_click(),
            _ => Unit::Character,
        };
        self.selection = Some(Selection { anchor: place, end: place, unit, is_dragging: true });
        self.pointer.pressed_at = milliseconds;
    }
}
