//! Keeps the X screen, and its one monitor, at the size of the tab.

use crate::connection::{CURRENT_TIME, Connection, NONE};
use crate::host::Error;
use alloc::format;
use pico_services::display::Size;
use x11rb_protocol::protocol::randr::{self, Crtc, Mode, ModeInfo, Output, Rotation};
use x11rb_protocol::protocol::xproto::{self, Blanking, ChangeWindowAttributesAux, Exposures};

/// The colour of the screen where no window covers it.
const BACKDROP: u32 = 0x2b_2d31;
const REFRESH_RATE: u32 = 60;

pub struct Screen {
    crtc: Crtc,
    output: Output,
    /// The mode that the bridge made for the present size.
    mode: Option<Mode>,
    /// Xvfb can't grow past the size that it was started with.
    max_width: u32,
    max_height: u32,
    size: Size,
}

impl Screen {
    pub fn new(x: &mut Connection) -> Result<Self, Error> {
        let unsupported = Error::Unsupported("a screen that can be resized");
        let resources =
            x.ask(randr::GetScreenResourcesCurrentRequest { window: x.root }).ok_or(unsupported)?;
        let range = x.ask(randr::GetScreenSizeRangeRequest { window: x.root }).ok_or(unsupported)?;
        x.set_attributes(x.root, &ChangeWindowAttributesAux::new().background_pixel(BACKDROP));
        x.send(xproto::SetScreenSaverRequest {
            timeout: 0,
            interval: 0,
            prefer_blanking: Blanking::DEFAULT,
            allow_exposures: Exposures::DEFAULT,
        });
        Ok(Self {
            crtc: *resources.crtcs.first().ok_or(unsupported)?,
            output: *resources.outputs.first().ok_or(unsupported)?,
            mode: None,
            max_width: range.max_width.into(),
            max_height: range.max_height.into(),
            size: Size::default(),
        })
    }

    /// Makes the screen as near to the tab's size as it can be. Returns the screen's size.
    pub fn resize(&mut self, x: &mut Connection, tab: Size) -> Size {
        let size = Size {
            width: tab.width.clamp(1, self.max_width),
            height: tab.height.clamp(1, self.max_height),
            scale: tab.scale.max(100),
        };
        if size == self.size {
            return size;
        }
        self.size = size;
        // The grab keeps apps from seeing the moment in which there is no monitor.
        x.send(xproto::GrabServerRequest);
        self.show(x, None);
        if let Some(mode) = self.mode.take() {
            x.send(randr::DeleteOutputModeRequest { output: self.output, mode });
            x.send(randr::DestroyModeRequest { mode });
        }
        x.send(randr::SetScreenSizeRequest {
            window: x.root,
            width: size.width as u16,
            height: size.height as u16,
            mm_width: millimetres(size.width, size.scale),
            mm_height: millimetres(size.height, size.scale),
        });
        self.mode = self.add_mode(x, size);
        self.show(x, self.mode);
        x.send(xproto::UngrabServerRequest);
        size
    }

    fn add_mode(&self, x: &mut Connection, size: Size) -> Option<Mode> {
        let name = format!("tab-{}x{}", size.width, size.height);
        let mode_info = ModeInfo {
            width: size.width as u16,
            height: size.height as u16,
            htotal: size.width as u16,
            vtotal: size.height as u16,
            dot_clock: size.width * size.height * REFRESH_RATE,
            name_len: name.len() as u16,
            ..ModeInfo::default()
        };
        let mode =
            x.ask(randr::CreateModeRequest { window: x.root, mode_info, name: name.as_bytes().into() })?.mode;
        x.send(randr::AddOutputModeRequest { output: self.output, mode });
        Some(mode)
    }

    /// Turns the monitor on in this mode, or else off.
    fn show(&self, x: &mut Connection, mode: Option<Mode>) {
        let output = mode.map(|_| self.output);
        x.ask(randr::SetCrtcConfigRequest {
            crtc: self.crtc,
            timestamp: CURRENT_TIME,
            config_timestamp: CURRENT_TIME,
            x: 0,
            y: 0,
            mode: mode.unwrap_or(NONE),
            rotation: Rotation::ROTATE0,
            outputs: output.as_slice().into(),
        });
    }
}

/// There are 96 logical pixels to an inch.
fn millimetres(pixels: u32, scale: u32) -> u32 {
    (pixels * 2540 / (96 * scale)).max(1)
}
