//! What a program's output does to the text.

use crate::{picture, read_all, showing, size};

#[test]
fn escapes_move_and_erase_as_under_xterm() {
    for (output, expected) in [
        ("one\ntwo\rT\n\tx", "one\nTwo\n        x"),
        ("0123456789\nx", "0123456789\nx"),
        ("0123456789ab", "0123456789\nab"),
        ("\x1b[?7l0123456789ab", "012345678b"),
        ("abc\x08\x08X\x1b[2;3Hy\x1b[Az\x1b[2B\x1b[3Dw\x1b[9Gv", "aXcz\n  y\n w      v"),
        ("abcdef\x1b[3G\x1b[K", "ab"),
        ("abcdef\x1b[3G\x1b[1K", "   def"),
        ("abcdef\x1b[3G\x1b[2X", "ab  ef"),
        ("abcdef\x1b[3G\x1b[2P", "abef"),
        ("abcdefghij\x1b[3G\x1b[2@", "ab  cdefgh"),
        ("abc\r\x1b[4hX\x1b[4lY", "XYbc"),
        ("aa\nbb\ncc\x1b[2;2H\x1b[J", "aa\nb"),
        ("aa\nbb\ncc\x1b[2;1H\x1b[1J", "\n b\ncc"),
        ("aa\nbb\x1b[2J\x1b[Hx", "x"),
        ("a\nb\nc\x1b[2H\x1b[L", "a\n\nb\nc"),
        ("a\nb\nc\x1b[2H\x1b[M", "a\nc"),
        ("a\x1b7\nb\x1b8c", "ac\nb"),
        ("-\x1b[3b", "----"),
        ("\x1b(0lqk\x1b(Bq", "┌─┐q"),
        ("a\x1b]0;title\x07\x1bPdata\x1b\\b", "ab"),
        ("\x1b)0\x0eq\x0fq", "─q"),
        ("\x1b[3g\x1b[4G\x1bH\r\ta\tb\x1b[Zc", "   c     b"),
        ("0123456789\x1bDx", "0123456789\n         x"),
        ("a\x1b[2;3r\x1bcb", "b"),
    ] {
        assert_eq!(showing(10, 4, output).text(), expected, "{output:?}");
    }
}

#[test]
fn only_the_scroll_region_scrolls() {
    let mut terminal = showing(10, 4, "top\na\nb\nbottom\x1b[2;3r\x1b[3H\nc");
    assert_eq!(terminal.text(), "top\nb\nc\nbottom");
    terminal.write(b"\x1b[2H\x1bMd\x1b[?6h\x1b[9;2He");
    assert_eq!(terminal.text(), "top\nd\nbe\nbottom");
}

#[test]
fn the_other_screen_leaves_the_main_one_as_it_was() {
    let mut terminal = showing(10, 2, "main\x1b[?1049h\x1b[H1\n2\n3");
    crate::wheel(&mut terminal, 100);
    assert_eq!(terminal.text(), "2\n3");
    terminal.write(b"\x1b[?1049l!");
    assert_eq!(terminal.text(), "main!");
}

#[test]
fn wide_and_combining_characters_take_the_right_cells() {
    assert_eq!(showing(5, 3, "日本語x").text(), "日本\n語x");
    assert_eq!(showing(3, 3, "e\u{301}ab\u{308}c").text(), "e\u{301}ab\u{308}\nc");
    assert_eq!(showing(9, 3, "日本語\x1b[4Gx").text(), "日 x語");
}

#[test]
fn output_may_be_split_anywhere() {
    let output = ["é!é日\x1b[2C🦀\n".as_bytes(), b"\xff\xe6x"].concat();
    for cut in 0..output.len() {
        let mut terminal = showing(20, 3, "");
        terminal.write(&output[..cut]);
        terminal.write(&output[cut..]);
        assert_eq!(terminal.text(), "é!é日  🦀\n\u{fffd}\u{fffd}x", "{cut}");
    }
}

#[test]
fn queries_are_answered_as_by_xterm() {
    for (query, answer) in [
        ("ab\n\x1b[6n", "\x1b[2;1R"),
        ("\x1b[99;99H\x1b[6n", "\x1b[4;10R"),
        ("\x1b[2;4r\x1b[?6h\x1b[6n", "\x1b[1;1R"),
        ("\x1b[5n\x1b[c", "\x1b[0n\x1b[?62;22c"),
        ("\x1b[18t", "\x1b[8;4;10t"),
        ("\x1b[?2004h\x1b[?2004$p\x1b[?1$p\x1b[?2026$p", "\x1b[?2004;1$y\x1b[?1;2$y\x1b[?2026;0$y"),
        ("\x1b]11;?\x07", "\x1b]11;rgb:1616/1818/1d1d\x07"),
        ("\x1b]4;3;rgb:01/02/FF\x1b\\\x1b]4;3;?\x1b\\", "\x1b]4;3;rgb:0101/0202/ffff\x1b\\"),
    ] {
        assert_eq!(read_all(&mut showing(10, 4, query)), answer, "{query:?}");
    }
}

#[test]
fn queries_that_would_give_text_are_not_answered() {
    let terminal = showing(10, 2, "\x1b]2;a; title\x07\x1b[21t\x05\x1b]52;c;?\x07\x1bP$qm\x1b\\");
    assert!(!terminal.can_read() && terminal.text().is_empty());
    assert_eq!(terminal.title(), "a; title");
}

#[test]
fn a_replay_gives_another_terminal_the_same_screen_and_modes() {
    let output =
        "\x1b[?1049h\x1b[?1;1002h\x1b[1;31;48;2;1;2;3m日本\x1b[K\x1b[2;3r\x1b[4H\x1b[7m0123456789\x1b[3;4H";
    let mut original = showing(10, 4, output);
    let mut copy = showing(10, 4, &format!("a shell's prompt{}", original.emulator().replay()));
    for terminal in [&mut original, &mut copy] {
        terminal.write(b"x\ny\x1b[?1$p\x1b[?1002$p");
        assert_eq!(read_all(terminal), "\x1b[?1;1$y\x1b[?1002;1$y");
    }
    assert!(picture(&mut original, size(10, 4)) == picture(&mut copy, size(10, 4)));
}
