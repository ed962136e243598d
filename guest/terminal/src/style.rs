//! How a character looks, as the escape SGR sets it.

use crate::palette::{self, BACKGROUND, FOREGROUND, Palette};
use alloc::format;
use alloc::string::String;
use vte::{Params, ParamsIter};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Style {
    foreground: u32,
    background: u32,
    effects: u8,
}

impl Style {
    pub const PLAIN: Self = Self { foreground: FOREGROUND, background: BACKGROUND, effects: 0 };

    pub const BOLD: u8 = 1;
    const FAINT: u8 = 2;
    pub const UNDERLINE: u8 = 4;
    pub const INVERSE: u8 = 8;
    const HIDDEN: u8 = 16;
    pub const STRUCK: u8 = 32;
    pub const ITALIC: u8 = 64;
    /// A line down the left edge, which only the cursor has.
    pub const BAR: u8 = 128;

    pub fn has(self, effect: u8) -> bool {
        self.effects & effect != 0
    }

    /// What erasing leaves behind.
    pub fn background_only(self) -> Self {
        Self { background: self.background, ..Self::PLAIN }
    }

    pub fn toggle(&mut self, effect: u8) {
        self.effects ^= effect;
    }

    /// The escape that sets this style, from any other.
    pub fn escape(self) -> String {
        const CODES: [(u8, &str); 7] = [
            (Style::BOLD, ";1"),
            (Style::FAINT, ";2"),
            (Style::ITALIC, ";3"),
            (Style::UNDERLINE, ";4"),
            (Style::INVERSE, ";7"),
            (Style::HIDDEN, ";8"),
            (Style::STRUCK, ";9"),
        ];
        let mut escape = String::from("\x1b[0");
        escape.extend(CODES.iter().filter(|(effect, _)| self.has(*effect)).map(|(_, code)| *code));
        if self.foreground != FOREGROUND {
            escape += &format!(";38;{}", spell(self.foreground));
        }
        if self.background != BACKGROUND {
            escape += &format!(";48;{}", spell(self.background));
        }
        escape + "m"
    }

    /// The colours of the ink and of the paper.
    pub fn colours(self) -> (u32, u32) {
        let ink = match () {
            () if self.has(Self::HIDDEN) => self.background,
            () if self.has(Self::FAINT) => blend(self.foreground, self.background, 150),
            () => self.foreground,
        };
        if self.has(Self::INVERSE) { (self.background, ink) } else { (ink, self.background) }
    }

    pub fn apply(&mut self, parameters: &Params, palette: &Palette) {
        let mut rest = parameters.iter();
        while let Some([code, details @ ..]) = rest.next() {
            match *code {
                0 => *self = Self::PLAIN,
                1 => self.effects |= Self::BOLD,
                2 => self.effects |= Self::FAINT,
                3 => self.effects |= Self::ITALIC,
                4 if details == [0] => self.effects &= !Self::UNDERLINE,
                4 | 21 => self.effects |= Self::UNDERLINE,
                7 => self.effects |= Self::INVERSE,
                8 => self.effects |= Self::HIDDEN,
                9 => self.effects |= Self::STRUCK,
                22 => self.effects &= !(Self::BOLD | Self::FAINT),
                23 => self.effects &= !Self::ITALIC,
                24 => self.effects &= !Self::UNDERLINE,
                27 => self.effects &= !Self::INVERSE,
                28 => self.effects &= !Self::HIDDEN,
                29 => self.effects &= !Self::STRUCK,
                30..=37 => self.foreground = palette.colour(code - 30),
                38 => self.foreground = extended(details, &mut rest, palette).unwrap_or(self.foreground),
                39 => self.foreground = FOREGROUND,
                40..=47 => self.background = palette.colour(code - 40),
                48 => self.background = extended(details, &mut rest, palette).unwrap_or(self.background),
                49 => self.background = BACKGROUND,
                // An underline's colour isn't shown, but its numbers must not be read as codes.
                58 => _ = extended(details, &mut rest, palette),
                90..=97 => self.foreground = palette.colour(code - 90 + 8),
                100..=107 => self.background = palette.colour(code - 100 + 8),
                _ => {}
            }
        }
    }
}

pub fn blend(ink: u32, paper: u32, coverage: u8) -> u32 {
    let share = u32::from(coverage);
    let channel =
        |shift: u32| (((ink >> shift & 255) * share + (paper >> shift & 255) * (255 - share)) / 255) << shift;
    channel(16) | channel(8) | channel(0)
}

/// Reads a colour whose numbers follow after colons (`details`) or after semicolons (`rest`).
fn extended(details: &[u16], rest: &mut ParamsIter<'_>, palette: &Palette) -> Option<u32> {
    let mut next = || rest.next()?.first().copied();
    let channels = match *details {
        [5, index] => return Some(palette.colour(index)),
        [2, red, green, blue] | [2, _, red, green, blue, ..] => [red, green, blue],
        [] => match next()? {
            5 => return next().map(|index| palette.colour(index)),
            2 => [next()?, next()?, next()?],
            _ => return None,
        },
        _ => return None,
    };
    Some(channels.iter().fold(0, |colour, &channel| colour << 8 | u32::from(channel.min(255))))
}

/// The parameters that select a colour, after 38 or 48. A colour that has a number keeps it, so that the other terminal
/// uses its own palette.
fn spell(colour: u32) -> String {
    let [_, red, green, blue] = colour.to_be_bytes();
    match (0..=u8::MAX).find(|&index| palette::standard(index) == colour) {
        Some(index) => format!("5;{index}"),
        None => format!("2;{red};{green};{blue}"),
    }
}
