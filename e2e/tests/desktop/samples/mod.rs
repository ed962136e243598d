//! The sample apps lose none of their user's work, and show it as it is.

mod notes;
mod notes_scripts;
mod paint;
mod reader;
mod sheets_fonts;
