//! Passes what egui wants of its platform on to the shell.

use egui::{Context, CursorIcon, OutputCommand, PlatformOutput, ViewportCommand};
use pico_sdk::tab::{self, Cursor};
use pico_sdk::{Rect, clipboard, links};

/// What the shell was last told.
#[derive(Default)]
pub struct Output {
    cursor: Cursor,
    caret: Option<Rect>,
}

impl Output {
    pub fn apply(&mut self, context: &Context, output: PlatformOutput, commands: Vec<ViewportCommand>) {
        let (cursor, caret) = (
            cursor(output.cursor_icon),
            output.ime.map(|ime| crate::pixels(context, ime.cursor_rect.expand(1.0))),
        );
        if std::mem::replace(&mut self.cursor, cursor) != cursor {
            tab::set_cursor(cursor);
        }
        if std::mem::replace(&mut self.caret, caret) != caret {
            tab::set_caret(caret);
        }
        for command in commands {
            if let ViewportCommand::Title(title) = command {
                tab::set_title(&title);
            }
        }
        for command in output.commands {
            let done = match command {
                OutputCommand::CopyText(text) => clipboard::write(&text),
                OutputCommand::OpenUrl(open) => {
                    let link = if open.url.contains(':') { open.url } else { links::sibling(&open.url) };
                    if open.new_tab { links::open(&link) } else { links::follow(&link) }
                }
                OutputCommand::CopyImage(image) => {
                    let pixels =
                        image.pixels.iter().flat_map(|pixel| pixel.to_srgba_unmultiplied()).collect();
                    let [width, height] = image.size.map(|side| side as u32);
                    clipboard::write_picture(&clipboard::Picture { width, height, pixels })
                }
            };
            done.unwrap_or_else(|error| eprintln!("The shell refused a link or a copy: {error}"));
        }
    }
}

fn cursor(icon: CursorIcon) -> Cursor {
    use CursorIcon::*;
    match icon {
        None => Cursor::Hidden,
        PointingHand => Cursor::Hand,
        Text | VerticalText => Cursor::Text,
        Crosshair => Cursor::Crosshair,
        Move | AllScroll => Cursor::Move,
        Grab => Cursor::Grab,
        Grabbing => Cursor::Grabbing,
        ResizeHorizontal | ResizeColumn | ResizeEast | ResizeWest => Cursor::ResizeAcross,
        ResizeVertical | ResizeRow | ResizeNorth | ResizeSouth => Cursor::ResizeDown,
        ResizeNwSe | ResizeNorthWest | ResizeSouthEast => Cursor::ResizeFalling,
        ResizeNeSw | ResizeNorthEast | ResizeSouthWest => Cursor::ResizeRising,
        Wait | Progress => Cursor::Wait,
        NotAllowed | NoDrop => Cursor::NotAllowed,
        Cell => Cursor::Cell,
        _ => Cursor::Arrow,
    }
}
