//! What a desktop's text fields do, and egui's don't: a menu on a right click, and the primary selection.

use egui::text::CCursorRange;
use egui::{Context, Event, Id, PlatformOutput, PointerButton, RawInput, TextEdit};
use pico_sdk::{clipboard, tab};

#[derive(Default)]
pub struct Fields {
    /// The button that has gone down or up in this pass.
    click: Option<(PointerButton, bool)>,
    /// The field that had the keyboard before this pass, and its selection.
    before: Option<(Id, CCursorRange)>,
    /// The right button went down in a field.
    wants_menu: bool,
    /// What a middle click has pasted, for the next pass, by when the click has placed the caret.
    pasted: Option<String>,
    /// In the next pass, the field is asked to copy its selection.
    has_selected: bool,
    /// What is copied in this pass is for the primary selection.
    is_copying_selection: bool,
}

impl Fields {
    pub fn before_pass(&mut self, context: &Context, input: &mut RawInput) {
        self.before = selection(context);
        self.click = input.events.iter().find_map(|event| match *event {
            Event::PointerButton { button, pressed, .. } => Some((button, pressed)),
            _ => None,
        });
        self.is_copying_selection = std::mem::take(&mut self.has_selected)
            && input.events.iter().all(|event| matches!(event, Event::PointerMoved(_)));
        input.events.extend(self.is_copying_selection.then_some(Event::Copy));
        input.events.extend(self.pasted.take().map(Event::Paste));
    }

    /// Returns whether it needs another pass.
    pub fn after_pass(&mut self, context: &Context, output: &mut PlatformOutput) -> bool {
        if self.is_copying_selection {
            for command in
                output.commands.extract_if(.., |command| matches!(command, egui::OutputCommand::CopyText(_)))
            {
                if let egui::OutputCommand::CopyText(text) = command {
                    // With no window there is no selection to set.
                    let _ = clipboard::select(&text);
                }
            }
        }
        let is_in_field = output.mutable_text_under_cursor;
        match self.click {
            Some((PointerButton::Secondary, true)) => {
                self.wants_menu = is_in_field;
                self.restore_selection(context);
                return true;
            }
            // The app may have a menu of its own.
            Some((PointerButton::Secondary, false))
                if self.wants_menu && !egui::Popup::is_any_open(context) =>
            {
                tab::show_edit_menu()
            }
            Some((PointerButton::Middle, true)) if is_in_field => {
                self.pasted = clipboard::read().ok().map(|text| text.replace("\r\n", "\n"))
            }
            Some((PointerButton::Primary, false)) => {
                self.has_selected = selection(context).is_some_and(|(_, range)| !range.is_empty())
            }
            _ => {}
        }
        self.pasted.is_some() || self.has_selected
    }

    /// egui moves the caret at any click.
    fn restore_selection(&self, context: &Context) {
        if let Some((id, range)) = self.before.filter(|(_, range)| !range.is_empty())
            && let Some(mut state) = TextEdit::load_state(context, id)
        {
            state.cursor.set_char_range(Some(range));
            state.store(context, id);
        }
    }
}

/// That of the field that has the keyboard.
fn selection(context: &Context) -> Option<(Id, CCursorRange)> {
    let id = context.memory(|memory| memory.focused())?;
    Some((id, TextEdit::load_state(context, id)?.cursor.char_range()?))
}
