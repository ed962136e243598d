//! Notes draws any script, shaped, from fonts that it fetches as it needs them.

use crate::desk::Desk;
use pico_e2e::screen::Picture;

/// The top left of the editor's first row in the window, and the height of a row.
const FIRST_ROW: (usize, usize) = (246, 157);
const ROW: usize = 15;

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

/// For each column of a line, how many of its pixels have ink. Blank columns at its ends are left out.
fn ink(screen: &Picture, line: usize) -> Vec<usize> {
    let top = FIRST_ROW.1 + 2 * line * ROW;
    let paper = screen.at(FIRST_ROW.0 + 300, top);
    let column = |x: usize| (top - 3..top + ROW + 3).filter(|&y| screen.at(x, y) != paper).count();
    let columns: Vec<usize> =
        (FIRST_ROW.0..FIRST_ROW.0 + 200).map(column).skip_while(|&count| count == 0).collect();
    let length = columns.iter().rposition(|&count| count > 0).map_or(0, |last| last + 1);
    columns[..length].into()
}

#[test]
fn no_script_is_boxes() {
    // If their letters were boxes, the two of each pair would look the same.
    let lines = ["你", "好", "ب", "ج", "क", "ख", "ก", "ข", "ế", "ộ", "✓", "✗"];
    let desk = notes_with(&lines);
    let differs =
        |screen: &Picture| (0..lines.len()).step_by(2).all(|line| ink(screen, line) != ink(screen, line + 1));
    desk.screen.wait_for("letters in place of boxes", differs).keep("notes-letters");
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
        let [joined, one, conjunct, consonant, word, first] =
            [0, 1, 2, 3, 4, 5].map(|line| ink(screen, line));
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
    desk.origin.as_ref().unwrap().go_down();
    let _owner = desk.set_clipboard("你");
    desk.keys("ctrl+Home ctrl+v");
    desk.type_text("typed ");
    desk.expect_title("你typed plain");
}
