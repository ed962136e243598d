//! The size that the user has given the window, which the next one gets too.

use pico_services::display::{MAX_SIDE, Size};
use pico_shell_services::display::FIRST_SIZE;
use serde::{Deserialize, Serialize};
use winit::dpi::LogicalSize;
use winit::monitor::MonitorHandle;
use winit::window::Window;

/// In logical pixels. It is fixed, so that nothing an app does can move the canvas under the label.
pub const CONTROLS_HEIGHT: u32 = 96;
/// An app's own window has only the label.
pub const LABEL_HEIGHT: u32 = 29;
pub const SMALLEST: LogicalSize<u32> = LogicalSize::new(640, 320);

/// In logical pixels. The size is the last that the window had while it filled no screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extent {
    width: u32,
    height: u32,
    pub is_maximized: bool,
}

impl Default for Extent {
    fn default() -> Self {
        let height = FIRST_SIZE.height + CONTROLS_HEIGHT;
        Self { width: FIRST_SIZE.width, height, is_maximized: false }
    }
}

impl Extent {
    /// What to remember now that the window has been resized.
    pub fn after_resize(self, window: &Window) -> Self {
        if window.fullscreen().is_some() {
            return self;
        }
        if window.is_maximized() {
            return Self { is_maximized: true, ..self };
        }
        let LogicalSize { width, height } = window.inner_size().to_logical(window.scale_factor());
        Self { width, height, is_maximized: false }
    }

    /// The size for a new window. A screen that has been unplugged may have been larger than those that are left.
    pub fn within(self, monitors: impl Iterator<Item = MonitorHandle>) -> LogicalSize<u32> {
        let size = self.size();
        if size == Self::default().size() {
            return size;
        }
        let sizes = monitors.map(|monitor| monitor.size().to_logical::<u32>(monitor.scale_factor()));
        let room = sizes.max_by_key(|room| room.width).unwrap_or(size);
        LogicalSize::new(size.width.min(room.width), size.height.min(room.height))
    }

    /// The likely size of a tab, before the window is there to be measured.
    pub fn canvas(self, controls_height: u32) -> Size {
        let LogicalSize { width, height } = self.size();
        Size { width, height: height - controls_height, ..FIRST_SIZE }
    }

    fn size(self) -> LogicalSize<u32> {
        let width = self.width.clamp(SMALLEST.width, MAX_SIDE);
        let height = self.height.clamp(SMALLEST.height, MAX_SIDE);
        LogicalSize::new(width, height)
    }
}
