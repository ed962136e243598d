//! Zoom: an app is told of a scale that is more or less than the display's, and so draws larger or smaller.

use pico_services::display::Size;
use serde::{Deserialize, Serialize};

const PERCENTAGES: [u32; 12] = [50, 67, 80, 90, 100, 110, 125, 150, 175, 200, 250, 300];

/// In percent. It is always one of the steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "u32")]
pub struct Zoom(u32);

#[derive(Clone, Copy)]
pub enum ZoomStep {
    In,
    Out,
    Reset,
}

impl Zoom {
    pub const NONE: Self = Self(100);

    pub fn after(self, step: ZoomStep) -> Self {
        let next = match step {
            ZoomStep::In => PERCENTAGES.into_iter().find(|&percent| percent > self.0),
            ZoomStep::Out => PERCENTAGES.into_iter().rfind(|&percent| percent < self.0),
            ZoomStep::Reset => return Self::NONE,
        };
        next.map_or(self, Self)
    }

    pub fn apply(self, size: Size) -> Size {
        Size { scale: size.scale * self.0 / 100, ..size }
    }
}

impl From<u32> for Zoom {
    fn from(percent: u32) -> Self {
        PERCENTAGES.into_iter().min_by_key(|step| step.abs_diff(percent)).map_or(Self::NONE, Self)
    }
}

impl std::fmt::Display for Zoom {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}%", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_within_its_steps_whatever_was_stored() {
        assert_eq!(Zoom::from(0).after(ZoomStep::Out), Zoom(50));
        assert_eq!(Zoom::from(u32::MAX).after(ZoomStep::In), Zoom(300));
        assert_eq!(Zoom::from(120).after(ZoomStep::Out), Zoom(110));
    }
}
