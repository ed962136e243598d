//! `pico:app/canvas`

use crate::app::{App, Handle, Interface, define};
use crate::pico_types::{Rect, Result};
use crate::poll;
use alloc::vec::Vec;
use pico_engine::components::CANVAS;
use pico_os::services::tab;
use pico_os::time::{self, NEVER};
use pico_os::{SharedProcess, event_loop};
use pico_services::display::{self, GRAPHICAL};
use wasmtime::StoreContextMut;
use wasmtime::component::{ComponentType, Linker, Lower, WasmList};

#[derive(ComponentType, Lower)]
#[component(record)]
struct Size {
    width: u32,
    height: u32,
    scale: u32,
}

#[derive(ComponentType, Lower)]
#[component(record)]
struct Event {
    kind: u32,
    code: u32,
    x: i32,
    y: i32,
    modifiers: u32,
}

pub fn link(linker: &mut Linker<App>) -> wasmtime::Result<()> {
    let mut canvas = Interface::new(linker, CANVAS)?;
    canvas.instance.func_wrap("present", present)?;
    define!(canvas, |app| {
        "open"() -> Result<Size> => {
            let display::Size { width, height, scale } = app.process.display()?.open_canvas(GRAPHICAL)?;
            Ok(Size { width, height, scale })
        };
        "wait-for-events"(timeout: Option<u64>) -> Result<Vec<Event>> => {
            let deadline = timeout.map_or(NEVER, |timeout| time::now().saturating_add(timeout));
            event_loop::wait_until(deadline, || app.process.has_events());
            let display = app.process.display()?;
            display.poll_events()?;
            Ok(core::iter::from_fn(|| display.next_event()).map(Event::from).collect())
        };
        "subscribe"() -> Handle => poll::subscribe(app, SharedProcess::has_events);
        "set-scancodes"(is_on: bool) -> Result => Ok(tab::set_scancodes(&app.process.services, is_on)?);
        "lock-pointer"(is_locked: bool) -> Result => Ok(tab::lock_pointer(&app.process.services, is_locked)?);
    });
    Ok(())
}

/// Unlike other lists, the pixels are read where they lie in the app's memory.
fn present(
    mut store: StoreContextMut<'_, App>,
    (pixels, changed): (WasmList<u8>, Rect),
) -> wasmtime::Result<(Result,)> {
    let mut process = store.data().process.clone();
    let pixels = pixels.as_le_slice(&store);
    let outcome = process.display().and_then(|display| display.present_frame(pixels, changed.into()));
    process.release();
    store.data_mut().before_return();
    Ok((outcome.map_err(Into::into),))
}

impl From<display::Event> for Event {
    fn from(display::Event { kind, code, x, y, modifiers }: display::Event) -> Self {
        Self { kind, code, x, y, modifiers }
    }
}
