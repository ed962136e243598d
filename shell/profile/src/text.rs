//! Keeps a stranger's text text: it may be shown, and may do nothing else.

mod filter;

pub use filter::{Access, TerminalFilter};
pub use pico_profile_base::text::{is_plain, one_line};

const MAX_LINES: usize = 48;
const MAX_LINE: usize = 1000;

pub fn lines(text: &str) -> impl Iterator<Item = String> {
    text.trim_end().lines().take(MAX_LINES).map(|line| one_line(line, MAX_LINE))
}
