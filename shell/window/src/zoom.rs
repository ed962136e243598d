//! Zoom. An app is told of a scale that is more or less than the display's, and so draws larger or smaller. For one that
//! ignores its scale, the window stretches its canvas instead.

use crate::stretch::Stretch;
use pico_services::display::Size;
use serde::{Deserialize, Serialize};

const PERCENTAGES: [u32; 12] = [50, 67, 80, 90, 100, 110, 125, 150, 175, 200, 250, 300];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Zoom {
    pub level: Level,
    pub is_stretched: bool,
}

/// In percent. It is always one of the steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "u32")]
pub struct Level(u32);

#[derive(Clone, Copy)]
pub enum ZoomStep {
    In,
    Out,
    Reset,
    ToggleStretch,
}

impl Zoom {
    pub fn after(self, step: ZoomStep) -> Self {
        let Level(percent) = self.level;
        let next = match step {
            ZoomStep::In => PERCENTAGES.into_iter().find(|&other| other > percent),
            ZoomStep::Out => PERCENTAGES.into_iter().rfind(|&other| other < percent),
            ZoomStep::Reset => Some(Level::ACTUAL.0),
            ZoomStep::ToggleStretch => return Self { is_stretched: !self.is_stretched, ..self },
        };
        Self { level: next.map_or(self.level, Level), ..self }
    }

    /// Returns the size of the app's canvas, in a pane of this size.
    pub fn apply(self, size: Size) -> Size {
        if self.is_stretched {
            return self.stretch().canvas_for(size);
        }
        Size { scale: size.scale * self.level.0 / 100, ..size }
    }

    pub fn stretch(self) -> Stretch {
        if self.is_stretched { Stretch { percent: self.level.0 } } else { Stretch::NONE }
    }
}

impl Level {
    pub const ACTUAL: Self = Self(100);
}

impl From<u32> for Level {
    fn from(percent: u32) -> Self {
        PERCENTAGES.into_iter().min_by_key(|step| step.abs_diff(percent)).map_or(Self::ACTUAL, Self)
    }
}

impl std::fmt::Display for Level {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}%", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_within_its_steps_whatever_was_stored() {
        let after = |stored: u32, step| Zoom { level: stored.into(), is_stretched: false }.after(step).level;
        assert_eq!(after(0, ZoomStep::Out), Level(50));
        assert_eq!(after(u32::MAX, ZoomStep::In), Level(300));
        assert_eq!(after(120, ZoomStep::Out), Level(110));
    }
}
