//! The pixels.

use crate::{picture, press, showing, size, type_in};
use pico_services::display::{Rect, Size, key};
use pico_terminal::Terminal;

/// The pixels of each cell in a row of four, with no cursor.
fn cells(output: &str) -> [Vec<u32>; 4] {
    let size = size(4, 1);
    let pixels = picture(&mut showing(4, 1, &format!("\x1b[?25l{output}")), size);
    [0, 1, 2, 3].map(|column| {
        let cell = Rect { x: 4 + 8 * column, y: 4, width: 8, height: 16 };
        cell.rows(size).flat_map(|row| pixels[row].to_vec()).collect()
    })
}

fn inked(cell: &[u32]) -> usize {
    let paper = cells("")[0][0];
    cell.iter().filter(|&&pixel| pixel != paper).count()
}

#[test]
fn colours_are_the_ones_asked_for() {
    let middle = |escape: &str, letter: char| cells(&format!("\x1b[{escape}m{letter}"))[0][8 * 8 + 4];
    for (colour, expected) in [
        (";2;1;2;3", 0x010203),
        (":2::1:2:3", 0x010203),
        (":2:1:2:3", 0x010203),
        (";5;67", 0x5f87af),
        (":5:244", 0x808080),
    ] {
        assert_eq!(middle(&format!("38{colour}"), '█'), expected);
        assert_eq!(middle(&format!("48{colour}"), ' '), expected);
        assert_eq!(middle(&format!("38{colour};7"), ' '), expected);
    }
    for (index, code) in (30..38).chain(90..98).enumerate() {
        let expected = middle(&format!("48;5;{index}"), ' ');
        assert_eq!([middle(&code.to_string(), '█'), middle(&(code + 10).to_string(), ' ')], [expected; 2]);
    }
    let [_, red, green, blue] = middle("41", ' ').to_be_bytes();
    assert!(red / 2 > green.max(blue));
    assert_eq!(cells("\x1b[48;2;1;2;3m\x1b[2J")[3], [0x010203; 128]);
}

#[test]
fn bold_and_underline_add_ink_until_they_are_turned_off() {
    let [plain, bold, underlined, reset] = cells("l\x1b[1ml\x1b[22;4ml\x1b[31;7m\x1b[ml");
    assert!(inked(&plain) > 10 && inked(&bold) > inked(&plain));
    assert_eq!((inked(&underlined), &reset), (inked(&plain) + 8, &plain));
}

#[test]
fn marks_are_drawn_on_their_letter_and_a_missing_glyph_is_a_box() {
    for mark in ['\u{301}', '\u{302}', '\u{308}', '\u{30a}', '\u{30c}', '\u{327}'] {
        let [plain, marked, after, _] = cells(&format!("ee{mark}"));
        assert!(inked(&marked) > inked(&plain) && inked(&after) == 0, "{mark:?}");
    }
    let [left, right, narrow, after] = cells("日\u{5d0}");
    assert!([left, right, narrow].iter().all(|cell| inked(cell) > 16) && inked(&after) == 0);
}

#[test]
fn only_what_changed_is_drawn() {
    let (mut terminal, size) = (showing(10, 3, "one\n> "), size(10, 3));
    let mut pixels = picture(&mut terminal, size);
    assert!(!terminal.needs_drawing() && terminal.draw(&mut pixels).is_none());
    let cells =
        |column: u32, count: u32| Some(Rect { x: 4 + 8 * column, y: 20, width: 8 * count, height: 16 });
    type_in(&mut terminal, "日");
    assert!(terminal.needs_drawing());
    assert_eq!(terminal.draw(&mut pixels), cells(2, 3));
    type_in(&mut terminal, "x");
    terminal.draw(&mut pixels);
    press(&mut terminal, key::LEFT, 0);
    assert_eq!(terminal.draw(&mut pixels), cells(4, 2));
    type_in(&mut terminal, "\n");
    terminal.write(b"\x1b[2;8H");
    terminal.draw(&mut pixels);
    terminal.finish();
    assert_eq!(terminal.draw(&mut pixels), cells(7, 1));
}

#[test]
fn twice_the_scale_on_twice_the_canvas_holds_the_same_text() {
    let mut terminal =
        Terminal::new(Size { width: 2 * size(4, 2).width, height: 2 * size(4, 2).height, scale: 200 });
    terminal.write(b"abcdefghij");
    assert_eq!(terminal.text(), "efgh\nij");
}

#[test]
fn the_fallback_font_is_asked_for_only_by_a_character_that_needs_it() {
    let size = size(4, 1);
    let mut terminal = showing(4, 1, "\x1b[?25lé┌");
    picture(&mut terminal, size);
    assert_eq!(terminal.wanted_font_page(), None);

    terminal.write("\r日".as_bytes());
    picture(&mut terminal, size);
    assert_eq!(terminal.wanted_font_page(), Some(0x65e5 / 2048));
    let mut page = vec![0; 1 << 16];
    // The top left dot, and the two at the bottom right.
    page[0x65e5 % 2048 * 32] = 0x80;
    page[0x65e5 % 2048 * 32 + 31] = 0x03;
    terminal.add_font_page(0x65e5 / 2048, &page);
    let pixels = picture(&mut terminal, size);
    let inked: Vec<_> = (0..pixels.len()).filter(|&index| pixels[index] != pixels[0]).collect();
    let at = |x: usize, y: usize| (4 + y) * size.width as usize + 4 + x;
    assert_eq!(inked, [at(0, 0), at(14, 15), at(15, 15)]);
}
