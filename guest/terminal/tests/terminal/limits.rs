//! Nothing makes the terminal panic, hang or grow without bound.

use crate::{BACKSPACE, DELETE, ENTER, picture, press, read, showing, size, type_in, wheel};
use fastrand::Rng;
use pico_services::display::{Event, Size, key};
use pico_terminal::{MAX_HISTORY, MAX_LINE, MAX_SCROLLBACK, MAX_UNREAD, Terminal};

#[test]
fn scrollback_is_limited_even_within_one_endless_line() {
    let output: String = (0..MAX_SCROLLBACK + 100).map(|row| format!("{row:08}")).collect();
    let mut terminal = showing(8, 1, &output);
    wheel(&mut terminal, i32::MAX);
    assert_eq!(terminal.text(), "00000099");
}

#[test]
fn endless_marks_and_titles_are_dropped() {
    let output = format!("e{}\x1b]0;{}\x07!", "\u{301}".repeat(100_000), "title;".repeat(100_000));
    assert_eq!(showing(8, 1, &output).text(), "e\u{301}\u{301}!");
}

#[test]
fn typing_is_limited() {
    let mut terminal = showing(8, 1, "");
    type_in(&mut terminal, &format!("{}\n", "x".repeat(MAX_LINE + 9)));
    assert_eq!(read(&mut terminal).unwrap().len(), MAX_LINE + 1);
    (0..=MAX_UNREAD).for_each(|line| type_in(&mut terminal, &format!("{line}\n")));
    assert_eq!(std::iter::from_fn(|| read(&mut terminal)).count(), MAX_UNREAD);
    (0..MAX_UNREAD).for_each(|_| _ = press(&mut terminal, key::UP, 0));
    assert_eq!(terminal.text(), (MAX_UNREAD - MAX_HISTORY).to_string());
}

#[test]
fn every_glyph_of_the_font_can_be_drawn() {
    let letters: String = ('!'..'\u{2e80}').chain('\u{e000}'..'\u{e100}').collect();
    for scale in [50, 130] {
        let size = Size { scale, ..size(200, 100) };
        let mut terminal = Terminal::new(size);
        terminal.write(letters.as_bytes());
        assert!(picture(&mut terminal, size).iter().all(|pixel| pixel >> 24 == 0));
    }
}

#[test]
fn drawing_the_changes_gives_the_whole_picture_whatever_happens() {
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let mut size = any_size(random);
        // The twin is always drawn whole. It gets its output byte by byte, which must make no difference.
        let (mut terminal, mut twin) = (Terminal::new(size), Terminal::new(size));
        let mut canvas = picture(&mut terminal, size);
        for step in 0..300 {
            match random.u8(..30) {
                0 => {
                    size = any_size(random);
                    canvas = picture(&mut terminal, size);
                    twin.resize(size);
                }
                1 => assert_eq!(read_bytes(&mut terminal), read_bytes(&mut twin)),
                2 if step > 280 => [&mut terminal, &mut twin].into_iter().for_each(Terminal::finish),
                2..5 => {
                    let before = canvas.clone();
                    let mut expected = before.clone();
                    let changed = terminal.draw(&mut canvas).unwrap_or_default();
                    changed.rows(size).for_each(|row| expected[row.clone()].copy_from_slice(&canvas[row]));
                    assert!(canvas == expected, "seed {seed}: a change lies outside {changed:?}");
                    assert!(canvas == picture(&mut twin, size), "seed {seed}, step {step}");
                }
                5..14 => {
                    let event = any_event(random);
                    assert_eq!(terminal.input(event, step), twin.input(event, step));
                }
                _ => {
                    let output = any_output(random);
                    terminal.write(&output);
                    output.chunks(1).for_each(|byte| twin.write(byte));
                }
            }
        }
    }
}

fn read_bytes(terminal: &mut Terminal) -> Vec<u8> {
    let mut bytes = vec![0; 8192];
    let count = terminal.read(&mut bytes).unwrap_or(0);
    bytes[..count].into()
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn any_size(random: &mut Rng) -> Size {
    let mut side = || if random.u8(..8) == 0 { random.u32(..3) } else { random.u32(..160) };
    Size { width: side(), height: side(), scale: pick(random, &[0, 50, 100, 100, 100, 125, 200, u32::MAX]) }
}

fn any_event(random: &mut Rng) -> Event {
    let codes = [0, 0, BACKSPACE, 9, ENTER, DELETE, 32, 0x301, 0x65e5, 0xd800, u32::MAX];
    let codes = [pick(random, &codes), random.u32(97..123), random.u32(key::LEFT..=key::PAGE_DOWN)];
    let pointer = pick(random, &[0, Event::POINTER_DOWN, Event::POINTER_MOVE, Event::POINTER_UP]);
    Event {
        kind: pick(
            random,
            &[Event::TEXT, Event::TEXT, Event::KEY_DOWN, Event::KEY_DOWN, Event::WHEEL, pointer],
        ),
        code: pick(random, &codes),
        x: pick(random, &[-9, 0, 30, 90, i32::MAX]),
        y: pick(random, &[-40, 7, 40, i32::MIN, i32::MAX]),
        modifiers: pick(
            random,
            &[0, 0, Event::SHIFT, Event::CONTROL, Event::CONTROL | Event::SHIFT, Event::ALT],
        ),
    }
}

fn any_output(random: &mut Rng) -> Vec<u8> {
    let numbers = ["", "0", "1", "2", "3", "4", "5", "7", "38", "41", "48:5:9", "65535", "99999999999"];
    let texts = ["word ", "a longer run of text", "日本語", "\u{301}", "\n", "\r", "\t", "\x08", "\x0b"];
    match random.u8(..10) {
        0 => (0..4).map(|_| random.u8(..)).collect(),
        1 => [0x1b, pick(random, b"78DEHMMMc")].into(),
        2 => format!("\x1b[?{}{}", pick(random, &[5, 6, 7, 25, 1002, 1048, 1049]), pick(random, &['h', 'l']))
            .into(),
        3..6 => {
            let action = char::from(pick(random, b"@ABCDEFGHHIJKLMPSTXZbdghlmmnrrsu"));
            format!("\x1b[{};{}{action}", pick(random, &numbers), pick(random, &numbers)).into()
        }
        _ => pick(random, &texts).into(),
    }
}
