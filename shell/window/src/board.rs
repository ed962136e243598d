//! The desktop's two places for what has been copied.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Board {
    Clipboard,
    Primary,
}
