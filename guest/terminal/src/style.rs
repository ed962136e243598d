//! How a character looks, as the escape SGR sets it.

use vte::{Params, ParamsIter};

pub const FOREGROUND: u32 = 0xd8dae0;
pub const BACKGROUND: u32 = 0x16181d;
const PALETTE: [u32; 16] = [
    0x282c34, 0xe0565f, 0x7fbf5f, 0xe0b95c, 0x5596e6, 0xc072d8, 0x4db5bd, 0xc4c7cf, 0x6b7280, 0xff7b85,
    0xa2e37f, 0xffd97a, 0x82b8ff, 0xe19cf7, 0x74dde5, 0xffffff,
];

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
    const INVERSE: u8 = 8;
    const HIDDEN: u8 = 16;
    pub const STRUCK: u8 = 32;

    pub fn has(self, effect: u8) -> bool {
        self.effects & effect != 0
    }

    /// What erasing leaves behind.
    pub fn background_only(self) -> Self {
        Self { background: self.background, ..Self::PLAIN }
    }

    pub fn under_cursor(self) -> Self {
        Self { effects: self.effects ^ Self::INVERSE, ..self }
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

    pub fn apply(&mut self, parameters: &Params) {
        let mut rest = parameters.iter();
        while let Some([code, details @ ..]) = rest.next() {
            match *code {
                0 => *self = Self::PLAIN,
                1 => self.effects |= Self::BOLD,
                2 => self.effects |= Self::FAINT,
                4 if details == [0] => self.effects &= !Self::UNDERLINE,
                4 | 21 => self.effects |= Self::UNDERLINE,
                7 => self.effects |= Self::INVERSE,
                8 => self.effects |= Self::HIDDEN,
                9 => self.effects |= Self::STRUCK,
                22 => self.effects &= !(Self::BOLD | Self::FAINT),
                24 => self.effects &= !Self::UNDERLINE,
                27 => self.effects &= !Self::INVERSE,
                28 => self.effects &= !Self::HIDDEN,
                29 => self.effects &= !Self::STRUCK,
                30..=37 => self.foreground = indexed(code - 30),
                38 => self.foreground = extended(details, &mut rest).unwrap_or(self.foreground),
                39 => self.foreground = FOREGROUND,
                40..=47 => self.background = indexed(code - 40),
                48 => self.background = extended(details, &mut rest).unwrap_or(self.background),
                49 => self.background = BACKGROUND,
                // An underline's colour isn't shown, but its numbers must not be read as codes.
                58 => _ = extended(details, &mut rest),
                90..=97 => self.foreground = indexed(code - 90 + 8),
                100..=107 => self.background = indexed(code - 100 + 8),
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
fn extended(details: &[u16], rest: &mut ParamsIter<'_>) -> Option<u32> {
    let mut next = || rest.next()?.first().copied();
    let channels = match *details {
        [5, index] => return Some(indexed(index)),
        [2, red, green, blue] | [2, _, red, green, blue, ..] => [red, green, blue],
        [] => match next()? {
            5 => return next().map(indexed),
            2 => [next()?, next()?, next()?],
            _ => return None,
        },
        _ => return None,
    };
    Some(channels.iter().fold(0, |colour, &channel| colour << 8 | u32::from(channel.min(255))))
}

/// The 16 named colours, then xterm's cube and greys.
fn indexed(index: u16) -> u32 {
    let level = |step: u32| if step == 0 { 0 } else { 55 + 40 * step };
    match u32::from(index.min(255)) {
        named @ ..16 => PALETTE[named as usize],
        grey @ 232.. => (8 + 10 * (grey - 232)) * 0x010101,
        cube => level((cube - 16) / 36) << 16 | level((cube - 16) / 6 % 6) << 8 | level((cube - 16) % 6),
    }
}
