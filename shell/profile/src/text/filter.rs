//! Stands between a program and the user's terminal.

use std::collections::BTreeMap;

/// Passes what a program writes to a terminal, less the escapes that reach beyond the screen: the clipboard, the title,
/// the window, and every query whose answer could be a command. It knows how to undo all that it has passed.
#[derive(Default)]
pub struct TerminalFilter {
    parser: vte::Parser,
    state: State,
}

/// How much of the terminal a program has. Each level takes in those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// The program's settings are undone, since the terminal is back with the user's shell.
    Withdrawn,
    /// Colour, and moving about the screen.
    #[default]
    Screen,
    /// The settings of a program that reads each key, such as reports of the mouse.
    Keys,
    /// Queries that are answered with numbers alone.
    Queries,
}

#[derive(Default)]
struct State {
    access: Access,
    /// The settings that the program has changed, whether or not the terminal has them now.
    changes: BTreeMap<Setting, Change>,
    has_style: bool,
    has_asked_for_reports: bool,
}

/// They are made in this order, and undone in the reverse.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Setting {
    OtherScreen(u16),
    ScrollRegion,
    Mode(u16),
    Insertion,
    Keypad,
    CursorShape,
    /// G0 or G1, by the byte that names it.
    CharacterSet(u8),
    Shift,
}

struct Change {
    needs: Access,
    redo: String,
    undo: String,
}

struct Pass<'a> {
    state: &'a mut State,
    kept: Vec<u8>,
    escapes: bool,
}

impl TerminalFilter {
    /// With `escapes` false, only text is left.
    pub fn pass(&mut self, bytes: &[u8], escapes: bool) -> Vec<u8> {
        let mut pass = Pass { state: &mut self.state, kept: Vec::with_capacity(bytes.len()), escapes };
        // When vte completes a split character, it can lose the one after it. Byte by byte, it doesn't.
        let (head, rest) = bytes.split_at(bytes.len().min(3));
        for piece in head.chunks(1).chain([rest]) {
            self.parser.advance(&mut pass, piece);
        }
        pass.kept
    }

    /// Returns the escapes that give the terminal just the settings which this level allows.
    pub fn set_access(&mut self, access: Access) -> String {
        let escapes = self.escapes_to_reach(access);
        self.state.access = access;
        escapes
    }

    /// The escapes that would leave the terminal as the program found it.
    pub fn undo(&self) -> String {
        self.escapes_to_reach(Access::Withdrawn)
    }

    /// Whether the terminal may have typed answers or reports, which only the program should read.
    pub fn has_asked_for_reports(&self) -> bool {
        self.state.has_asked_for_reports
    }

    fn escapes_to_reach(&self, access: Access) -> String {
        let State { access: before, changes, has_style, .. } = &self.state;
        let is_affected = |change: &&Change| (change.needs <= *before) != (change.needs <= access);
        let affected = changes.values().filter(is_affected);
        if access > *before {
            return affected.map(|change| change.redo.as_str()).collect();
        }
        let mut escapes: String = affected.rev().map(|change| change.undo.as_str()).collect();
        if access == Access::Withdrawn && *has_style && (*before > Access::Screen || !escapes.is_empty()) {
            escapes += "\x1b[m";
        }
        escapes
    }
}

impl Pass<'_> {
    fn keep(&mut self, needs: Access, escape: &str) {
        if self.escapes && needs <= self.state.access {
            self.kept.extend(escape.bytes());
        }
    }

    /// Passes on an escape that changes a setting. With no `undo`, it puts the setting back as it is at first.
    fn set(&mut self, setting: Setting, needs: Access, escape: &str, undo: Option<&str>) {
        self.keep(needs, escape);
        match undo {
            Some(undo) => {
                self.state.changes.insert(setting, Change { needs, redo: escape.into(), undo: undo.into() })
            }
            None => self.state.changes.remove(&setting),
        };
    }

    fn set_private_mode(&mut self, mode: u16, on: bool) {
        let (setting, needs) = match mode {
            47 | 1047 | 1049 => (Setting::OtherScreen(mode), Access::Screen),
            // Line wrap, the cursor's blinking and visibility, and synchronised drawing.
            7 | 12 | 25 | 2026 => (Setting::Mode(mode), Access::Screen),
            // Cursor keys, reverse video, the origin, and reports of the mouse, the focus and a paste.
            1 | 5 | 6 | 9 | 1000 | 1002..=1007 | 1015 | 2004 => (Setting::Mode(mode), Access::Keys),
            // This only saves or restores the cursor.
            1048 => return self.keep(Access::Screen, &private_mode(mode, on)),
            _ => return,
        };
        let is_on_at_first = matches!(mode, 7 | 25);
        let undo = (on != is_on_at_first).then(|| private_mode(mode, is_on_at_first));
        self.set(setting, needs, &private_mode(mode, on), undo.as_deref());
        self.state.has_asked_for_reports |= on && matches!(mode, 9 | 1000..=1004);
    }

    /// Setting a region moves the cursor, so it is saved around the escapes that the program didn't write.
    fn set_scroll_region(&mut self, escape: &str, is_whole_screen: bool) {
        self.set(
            Setting::ScrollRegion,
            Access::Screen,
            escape,
            (!is_whole_screen).then_some("\x1b7\x1b[r\x1b8"),
        );
        if let Some(change) = self.state.changes.get_mut(&Setting::ScrollRegion) {
            change.redo = format!("\x1b7{escape}\x1b8");
        }
    }

    fn ask(&mut self, query: &str) {
        self.keep(Access::Queries, query);
        self.state.has_asked_for_reports |= self.state.access == Access::Queries;
    }
}

fn private_mode(mode: u16, on: bool) -> String {
    format!("\x1b[?{mode}{}", if on { 'h' } else { 'l' })
}

impl vte::Perform for Pass<'_> {
    fn print(&mut self, letter: char) {
        if !letter.is_control() {
            self.kept.extend(letter.encode_utf8(&mut [0; 4]).bytes());
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\t' | b'\n' => self.kept.push(byte),
            0x07..=0x0d if self.escapes => self.kept.push(byte),
            0x0e => self.set(Setting::Shift, Access::Keys, "\x0e", Some("\x0f")),
            0x0f => self.set(Setting::Shift, Access::Keys, "\x0f", None),
            _ => {}
        }
    }

    fn csi_dispatch(
        &mut self,
        parameters: &vte::Params,
        intermediates: &[u8],
        overflowed: bool,
        action: char,
    ) {
        if overflowed {
            return;
        }
        let spell = |group: &[u16]| group.iter().map(u16::to_string).collect::<Vec<_>>().join(":");
        let numbers = parameters.iter().map(spell).collect::<Vec<_>>().join(";");
        let plain = format!("\x1b[{numbers}{action}");
        match (intermediates, action, numbers.as_str()) {
            (b"", 'm', _) => {
                self.state.has_style = numbers != "0";
                self.keep(Access::Withdrawn, &plain);
            }
            (b"", 'r', _) => self.set_scroll_region(&plain, matches!(numbers.as_str(), "0" | "0;0")),
            (b"", ..) if "@ABCDEFGHIJKLMPSTXZ`abdefsu".contains(action) => {
                self.keep(Access::Withdrawn, &plain)
            }
            (b"", 'h' | 'l', "4") => {
                self.set(Setting::Insertion, Access::Keys, &plain, (action == 'h').then_some("\x1b[4l"))
            }
            (b"?", 'h' | 'l', _) => {
                for mode in parameters.iter().filter_map(|group| group.first()) {
                    self.set_private_mode(*mode, action == 'h');
                }
            }
            (b" ", 'q', shape) => {
                let undo = (shape != "0").then_some("\x1b[0 q");
                self.set(Setting::CursorShape, Access::Keys, &format!("\x1b[{shape} q"), undo);
            }
            // The terminal's kind and health, the cursor's place, the screen's size, and a mode's state.
            (b"", 'c', "0") | (b"", 'n', "5" | "6") | (b"", 't', "18") => self.ask(&plain),
            (b">", 'c', "0") => self.ask("\x1b[>c"),
            (b"?$", 'p', mode) if mode.parse::<u16>().is_ok() => self.ask(&format!("\x1b[?{mode}$p")),
            _ => {}
        }
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _: bool, byte: u8) {
        let action = char::from(byte);
        match (intermediates, action) {
            // Saving and restoring the cursor, and scrolling by a line.
            (b"", '7' | '8' | 'D' | 'E' | 'M') => self.keep(Access::Withdrawn, &format!("\x1b{action}")),
            (b"", '=') => self.set(Setting::Keypad, Access::Keys, "\x1b=", Some("\x1b>")),
            (b"", '>') => self.set(Setting::Keypad, Access::Keys, "\x1b>", None),
            (&[set @ (b'(' | b')')], '0' | 'B') => {
                let choose = |choice: char| format!("\x1b{}{choice}", char::from(set));
                let undo = (action == '0').then(|| choose('B'));
                self.set(Setting::CharacterSet(set), Access::Keys, &choose(action), undo.as_deref());
            }
            _ => {}
        }
    }

    /// Of all the strings, only the queries for the colours of the text and of the background are passed on.
    fn osc_dispatch(&mut self, fields: &[&[u8]], _: bool) {
        match fields {
            [b"10", b"?"] => self.ask("\x1b]10;?\x07"),
            [b"11", b"?"] => self.ask("\x1b]11;?\x07"),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pass(filter: &mut TerminalFilter, text: &str) -> String {
        String::from_utf8(filter.pass(text.as_bytes(), true)).unwrap_or_default()
    }

    fn with_access(access: Access) -> TerminalFilter {
        let mut filter = TerminalFilter::default();
        filter.set_access(access);
        filter
    }

    #[test]
    fn colours_and_cursor_moves_reach_the_terminal() {
        let text = "\x1b[1;38:5:9mrød\x1b[0m\r\n\x1b[2A\x1b[?25l\x1b7";
        assert_eq!(TerminalFilter::default().pass(text.as_bytes(), true), text.as_bytes());
    }

    #[test]
    fn escapes_that_reach_beyond_the_screen_are_dropped_however_they_are_split() {
        let hostile = "a\x1b]52;c;aGk=\x07b\x1b]0;title\x1b\\c\x1b[6nd\x1b[c\x1b[21te\x1bP$qm\x1b\\f\x05\x1bZ\x1b[?1004h\u{9b}g\x1b[?u";
        for size in 1..hostile.len() {
            let mut filter = TerminalFilter::default();
            let passed: Vec<u8> =
                hostile.as_bytes().chunks(size).flat_map(|piece| filter.pass(piece, true)).collect();
            assert_eq!(String::from_utf8_lossy(&passed), "abcdefg", "in pieces of {size}");
        }
    }

    #[test]
    fn raw_mode_adds_only_the_queries_that_are_answered_with_numbers() {
        let others =
            "\x1b]52;c;?\x07\x1b]0;title\x07\x1b[21t\x1b[8;1;1t\x1bP$qm\x1b\\\x05\x1b[>q\x1b[5i\x1b[?3h";
        let queries = "\x1b[6n\x1b[18t\x1b[>c\x1b[?12$p";
        assert_eq!(pass(&mut with_access(Access::Queries), &format!("{others}{queries}")), queries);
        assert_eq!(pass(&mut with_access(Access::Keys), queries), "");
    }

    #[test]
    fn the_mouse_is_reported_only_while_the_program_reads_each_key() {
        let mut filter = TerminalFilter::default();
        assert_eq!(pass(&mut filter, "\x1b[?1006;1000h"), "");
        assert_eq!(filter.set_access(Access::Keys), "\x1b[?1000h\x1b[?1006h");
        assert_eq!(filter.set_access(Access::Screen), "\x1b[?1006l\x1b[?1000l");
    }

    #[test]
    fn only_the_settings_that_were_left_changed_are_undone() {
        let mut filter = with_access(Access::Keys);
        pass(&mut filter, "\x1b[?1049h\x1b[?25l\x1b[?2004h\x1b[2;9r\x1b(0\x1b[31m\x1b[?2004l");
        assert_eq!(filter.undo(), "\x1b(B\x1b[?25h\x1b7\x1b[r\x1b8\x1b[?1049l\x1b[m");
        pass(&mut filter, "\x1b(B\x1b[m\x1b[r\x1b[?25h\x1b[?1049l");
        assert_eq!(filter.undo(), "");
    }
}
