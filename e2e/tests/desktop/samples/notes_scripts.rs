//! Notes draws any script, shaped, from fonts that it fetches as it needs them.

use crate::desk::Desk;
use pico_e2e::screen::Picture;

/// The top left of the editor's text in the window.
const EDITOR: (usize, usize) = (244, 140);
/// Lines have at least this many blank rows of pixels between them.
const GAP: usize = 8;

/// Returns Notes with a new note of these lines.
fn notes_with(lines: &[&str]) -> Desk {
    let desk = Desk::new(&["notes"]);
    desk.show("notes");
    desk.keys("ctrl+n");
    let _owner = desk.set_clipboard(&format!("{}\n\n", lines.join("\n\n")));
    desk.keys("ctrl+v");
    desk.expect_title(lines[0]);
    desk
}

/// For each line of the note and each of its columns, how many pixels have ink. Blank columns at its ends are left out.
fn ink(screen: &Picture) -> Vec<Vec<usize>> {
    let columns = EDITOR.0..EDITOR.0 + 200;
    let paper = screen.at(columns.end + 100, EDITOR.1);
    let has_ink = |y: &usize| columns.clone().any(|x| screen.at(x, *y) != paper);
    let rows: Vec<usize> = (EDITOR.1..screen.height - GAP).filter(has_ink).collect();
    let measure = |line: &[usize]| {
        let count = |x: usize| line.iter().filter(|&&y| screen.at(x, y) != paper).count();
        let counts: Vec<usize> = columns.clone().map(count).skip_while(|&count| count == 0).collect();
        let length = counts.iter().rposition(|&count| count > 0).map_or(0, |last| last + 1);
        counts[..length].into()
    };
    rows.chunk_by(|above, below| below - above <= GAP).map(measure).collect()
}

#[test]
fn no_script_is_boxes() {
    // No font has the last.
    let letters = ["你", "ب", "क", "ก", "ế", "✓", "\u{10fffd}"];
    let desk = notes_with(&letters);
    let has_one_box = |screen: &Picture| {
        let lines = ink(screen);
        let Some((missing, drawn)) = lines.get(..letters.len()).and_then(<[_]>::split_last) else {
            return false;
        };
        !drawn.contains(missing)
    };
    desk.screen.wait_for("letters in place of boxes", has_one_box).keep("notes-letters");
}

#[test]
fn letters_are_joined_and_ordered_by_their_scripts_rules() {
    let samples = [
        "مرحبا بالعالم (123) abc",
        "नमस्ते दुनिया, क्षत्रिय",
        "สวัสดีชาวโลก น้ำ",
        "שלום עולם",
        "你好，世界 Tiếng Việt ✓",
    ];
    let desk = notes_with(&[&["ببب", "ب", "क्ष", "क", "אב", "א"], &samples[..]].concat());
    let is_shaped = |screen: &Picture| {
        let [joined, one, conjunct, consonant, word, first, ..] = &ink(screen)[..] else { return false };
        let is_joined = !joined.contains(&0) && joined.len() > one.len();
        let is_one_glyph = 2 * conjunct.len() < 3 * consonant.len();
        let begins_at_the_right = word.len() > first.len() && word.ends_with(&first[2..]);
        is_joined && is_one_glyph && begins_at_the_right
    };
    desk.screen.wait_for("shaped text", is_shaped);
    desk.still_canvas();
    desk.screen.picture().keep("notes-shaped");
}

#[test]
fn a_font_that_can_not_be_fetched_does_not_stop_the_app() {
    let desk = notes_with(&["plain"]);
    desk.wait_until_offline();
    desk.origin.as_ref().unwrap().go_down();
    let _owner = desk.set_clipboard("你");
    desk.keys("ctrl+Home ctrl+v");
    desk.type_text("typed ");
    desk.expect_title("你typed plain");
}
