//! Borrows the system's fonts for scripts that the built-in one lacks, as they turn up.

use egui::epaint::text::{FontInsert, FontPriority, InsertFontFamily};
use egui::{Context, FontData, FontFamily, FontId};
use std::collections::HashSet;
use std::process::Command;

/// An app chooses its title, so it could otherwise have every font on the machine loaded.
const MAX_SEARCHES: usize = 8;

/// The blocks of characters that have been looked for.
#[derive(Default)]
pub struct Fonts(HashSet<u32>);

impl Fonts {
    pub fn cover<'a>(&mut self, context: &Context, texts: impl Iterator<Item = &'a str>) {
        let is_missing = |letter: &char| {
            !letter.is_ascii()
                && !self.0.contains(&block(*letter))
                && !context.fonts_mut(|fonts| fonts.has_glyph(&FontId::default(), *letter))
        };
        let Some(letter) =
            texts.flat_map(str::chars).find(is_missing).filter(|_| self.0.len() < MAX_SEARCHES)
        else {
            return;
        };
        self.0.insert(block(letter));
        if let Some((path, data)) = find(letter) {
            let family =
                InsertFontFamily { family: FontFamily::Proportional, priority: FontPriority::Lowest };
            context.add_font(FontInsert::new(&path, data, vec![family]));
        }
        context.request_repaint();
    }
}

fn block(letter: char) -> u32 {
    u32::from(letter) & if letter < '\u{3000}' { !0xff } else { !0xfff }
}

fn find(letter: char) -> Option<(String, FontData)> {
    let pattern = format!("sans-serif:scalable=true:charset={:x}", u32::from(letter));
    let answer = String::from_utf8(
        Command::new("fc-match").args(["--format=%{index} %{file}", &pattern]).output().ok()?.stdout,
    )
    .ok()?;
    let (index, path) = answer.split_once(' ')?;
    let bytes = std::fs::read(path).ok()?;
    // egui panics on a file that isn't TrueType or OpenType.
    [b"\0\x01\0\0", b"OTTO", b"ttcf"].contains(&bytes.first_chunk()?).then_some(())?;
    Some((
        path.into(),
        FontData { index: index.parse::<u32>().ok()? & 0xffff, ..FontData::from_owned(bytes) },
    ))
}
