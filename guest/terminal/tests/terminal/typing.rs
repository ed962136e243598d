//! Line editing.

use crate::{BACKSPACE, DELETE, control, press, read, showing, size, type_in};
use pico_services::display::{Event, key};
use pico_terminal::Action::Interrupt;

#[test]
fn a_line_is_echoed_at_once_and_read_after_enter() {
    let mut terminal = showing(20, 3, "> ");
    type_in(&mut terminal, "hé\tx");
    assert_eq!((terminal.text().as_str(), terminal.can_read()), ("> hé    x", false));
    type_in(&mut terminal, "\nnext\n");
    let mut first = [0];
    assert_eq!((terminal.read(&mut first), &first), (Some(1), b"h"));
    assert_eq!([(); 3].map(|()| read(&mut terminal)), [Some("é\tx\n".into()), Some("next\n".into()), None]);
    assert_eq!(terminal.text(), "> hé    x\nnext");
}

#[test]
fn keys_edit_across_wrapped_rows_and_spare_the_prompt() {
    let with_control = |letter: char| (letter.into(), Event::CONTROL);
    let (left, word_left) = ((key::LEFT, 0), (key::LEFT, Event::CONTROL));
    let cases: [(&[(u32, u32)], &str); 12] = [
        (&[left], "one twö 日本|e\u{301}"),
        (&[(BACKSPACE, 0); 2], "one twö 日|"),
        (&[(BACKSPACE, 0); 30], "|"),
        (&[(key::HOME, 0), (key::RIGHT, 0), (DELETE, 0)], "o|e twö 日本e\u{301}"),
        (&[with_control('a'), with_control('d')], "|ne twö 日本e\u{301}"),
        (&[with_control('a'), with_control('e')], "one twö 日本e\u{301}|"),
        (&[left, left, (key::END, 0)], "one twö 日本e\u{301}|"),
        (&[word_left, word_left, with_control('k')], "one |"),
        (&[word_left, with_control('u')], "|日本e\u{301}"),
        (&[with_control('w'); 2], "one |"),
        (&[(BACKSPACE, Event::CONTROL)], "one twö |"),
        (&[(key::HOME, 0), (key::RIGHT, Event::ALT)], "one| twö 日本e\u{301}"),
    ];
    for (keys, expected) in cases {
        let mut terminal = showing(7, 5, "$ ");
        type_in(&mut terminal, "one twö 日本e\u{301}");
        keys.iter().for_each(|&(code, modifiers)| _ = press(&mut terminal, code, modifiers));
        type_in(&mut terminal, "|");
        assert_eq!(terminal.text(), showing(7, 5, &format!("$ {expected}")).text());
        type_in(&mut terminal, "\n");
        assert_eq!(read(&mut terminal), Some(format!("{expected}\n")));
    }
}

#[test]
fn up_and_down_walk_the_history_and_keep_the_draft() {
    let mut terminal = showing(20, 1, "");
    type_in(&mut terminal, "first\nsecond\nsecond\n\ndraft");
    let shown = [key::UP, key::UP, key::UP, key::DOWN, key::DOWN, key::DOWN].map(|code| {
        press(&mut terminal, code, 0);
        terminal.text()
    });
    assert_eq!(shown, ["second", "first", "first", "second", "draft", "draft"]);
}

#[test]
fn control_d_sends_a_partial_line_or_ends_the_input_once() {
    let mut terminal = showing(20, 3, "");
    type_in(&mut terminal, "part");
    control(&mut terminal, 'd');
    control(&mut terminal, 'd');
    assert_eq!([(); 3].map(|()| read(&mut terminal)), [Some("part".into()), Some(String::new()), None]);
}

#[test]
fn control_c_interrupts_and_drops_what_was_typed() {
    let mut terminal = showing(20, 3, "");
    type_in(&mut terminal, "ahead\nhalf");
    assert_eq!(control(&mut terminal, 'c'), Some(Interrupt));
    assert_eq!((terminal.text().as_str(), terminal.can_read()), ("ahead\nhalf^C", false));
}

#[test]
fn neither_output_nor_a_resize_disturbs_the_line() {
    let mut terminal = showing(20, 3, "");
    type_in(&mut terminal, "typing");
    terminal.write(b"news\n> \x1b[3");
    terminal.resize(size(5, 4));
    assert_eq!(terminal.text(), "news\n> typ\ning");
    type_in(&mut terminal, "\n");
    terminal.write(b"1mok");
    assert_eq!(terminal.text(), "news\n> typ\ning\nok");
}

#[test]
fn the_caret_stays_in_view_in_a_line_taller_than_the_screen() {
    let mut terminal = showing(4, 2, "x\n> ");
    type_in(&mut terminal, "abcdefghijk");
    assert_eq!(terminal.text(), "ghij\nk");
    control(&mut terminal, 'a');
    assert_eq!(terminal.text(), "> ab\ncdef");
}

#[test]
fn nothing_is_typed_once_the_program_has_ended() {
    let mut terminal = showing(9, 2, "a\nb\nc");
    terminal.finish();
    type_in(&mut terminal, "x\n");
    assert_eq!((control(&mut terminal, 'c'), read(&mut terminal)), (None, None));
    assert_eq!(terminal.text(), "b\nc");
    crate::wheel(&mut terminal, 40);
    assert_eq!(terminal.text(), "a\nb");
}
