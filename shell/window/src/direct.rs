//! Has an X server take pixels straight from an app's canvas, which saves copying each frame.

use crate::CanvasFile;
use anyhow::{Context, Result, bail, ensure};
use pico_services::display::Rect;
use std::fs::File;
use std::rc::Rc;
use std::sync::Arc;
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle, RawDisplayHandle, RawWindowHandle};
use winit::window::Window;
use x11rb::connection::Connection;
use x11rb::cookie::VoidCookie;
use x11rb::protocol::shm::{ConnectionExt as _, Seg};
use x11rb::protocol::xproto::{ConnectionExt as _, CreateGCAux, Gcontext, ImageFormat};
use x11rb::xcb_ffi::XCBConnection;

/// At this depth the server ignores a pixel's top byte, so an app can't make the window transparent.
const DEPTH: u8 = 24;

pub struct Direct {
    /// The window's own, so that its drawing stays in order.
    connection: XCBConnection,
    drawable: u32,
    graphics: Gcontext,
    /// The canvas that the server has mapped.
    attached: Option<(Arc<File>, Seg)>,
    /// It keeps the connection open.
    _window: Rc<Window>,
}

impl Direct {
    /// Fails on any display but X11.
    pub fn open(window: &Rc<Window>) -> Result<Self> {
        let (RawDisplayHandle::Xlib(display), RawWindowHandle::Xlib(handle)) =
            (window.display_handle()?.as_raw(), window.window_handle()?.as_raw())
        else {
            bail!("it is not an X11 window");
        };
        // Without this folder softbuffer sends all of its buffer each time, over whatever was put here.
        rustix::fs::access("/dev/shm", rustix::fs::Access::WRITE_OK)?;
        let display = display.display.context("it has no display")?;
        // SAFETY: the display is open for as long as the window is, which this keeps. The wrapper never closes it.
        let connection = unsafe {
            XCBConnection::from_raw_xcb_connection(
                tiny_xlib::Display::from_ptr(display.as_ptr()).connection(),
                false,
            )
        }?;
        let (drawable, graphics) = (u32::try_from(handle.window)?, connection.generate_id()?);
        connection.create_gc(graphics, drawable, &CreateGCAux::new().graphics_exposures(0))?.ignore_error();
        ensure!(connection.get_geometry(drawable)?.reply()?.depth == DEPTH, "it has another depth");
        Ok(Self { connection, drawable, graphics, attached: None, _window: window.clone() })
    }

    /// Has the server map this canvas, in place of the last. If it can't, as when it is on another machine, the next
    /// `put` fails.
    pub fn attach(&mut self, canvas: Option<&CanvasFile>) -> Result<()> {
        let is_stale =
            |(file, _): &mut (Arc<File>, Seg)| canvas.is_none_or(|new| !Arc::ptr_eq(file, &new.file));
        if let Some((_, segment)) = self.attached.take_if(is_stale) {
            self.connection.shm_detach(segment)?.ignore_error();
        }
        if let Some(canvas) = canvas.filter(|_| self.attached.is_none()) {
            let segment = self.connection.generate_id()?;
            self.connection.shm_attach_fd(segment, canvas.file.try_clone()?, true)?.ignore_error();
            self.attached = Some((canvas.file.clone(), segment));
        }
        Ok(())
    }

    /// Has the server show these areas of the window from the attached canvas, which lies at `place`.
    pub fn put(&self, areas: &[Rect], place: Rect) -> Result<Puts<'_>> {
        let segment = self.attached.as_ref().context("no canvas is attached")?.1;
        let put = |area: &Rect| {
            Ok(self.connection.shm_put_image(
                self.drawable,
                self.graphics,
                place.width.try_into()?,
                place.height.try_into()?,
                (area.x - place.x).try_into()?,
                (area.y - place.y).try_into()?,
                area.width.try_into()?,
                area.height.try_into()?,
                area.x.try_into()?,
                area.y.try_into()?,
                DEPTH,
                ImageFormat::Z_PIXMAP.into(),
                false,
                segment,
                0,
            )?)
        };
        let requests = areas.iter().map(put).collect::<Result<_>>()?;
        self.connection.flush()?;
        Ok(Puts(requests))
    }
}

/// Areas that the server is reading from a canvas.
pub struct Puts<'a>(Vec<VoidCookie<'a, XCBConnection>>);

impl Puts<'_> {
    /// Returns once the server has read them, so that the app may draw again.
    pub fn finish(self) -> Result<()> {
        self.0.into_iter().try_for_each(|request| Ok(request.check()?))
    }
}
