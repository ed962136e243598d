//! Wayland's clipboard, primary selection and drops. Winit has none of them.
//!
//! They share one data device, since some compositors serve only one for each client.

mod events;
mod pipes;

use crate::board::Board;
use anyhow::{Context, Result};
use events::State;
use parking_lot::Mutex;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::JoinHandle;
use wayland_backend::client::Backend;
use wayland_client::globals::registry_queue_init;
use wayland_client::protocol::wl_data_device::WlDataDevice;
use wayland_client::protocol::wl_data_device_manager::WlDataDeviceManager;
use wayland_client::protocol::wl_data_offer::WlDataOffer;
use wayland_client::protocol::wl_seat::WlSeat;
use wayland_client::{Connection, Proxy, QueueHandle};
use wayland_protocols::wp::primary_selection::zv1::client::{
    zwp_primary_selection_device_manager_v1::ZwpPrimarySelectionDeviceManagerV1 as PrimaryManager,
    zwp_primary_selection_device_v1::ZwpPrimarySelectionDeviceV1 as PrimaryDevice,
    zwp_primary_selection_offer_v1::ZwpPrimarySelectionOfferV1 as PrimaryOffer,
};
use winit::raw_window_handle::WaylandDisplayHandle;

/// The MIME types of text, with the best first.
pub const TEXT: &[&str] = &["text/plain;charset=utf-8", "UTF8_STRING", "text/plain"];
pub const HTML: &[&str] = &["text/html"];
pub const PNG: &[&str] = &["image/png"];

/// One form of what has been copied.
pub struct Form {
    pub types: &'static [&'static str],
    pub bytes: Arc<[u8]>,
}

pub struct Dropped {
    /// The address of the `wl_surface` that they were dropped on.
    pub surface: usize,
    pub paths: Vec<PathBuf>,
}

/// Any thread may use it. It is closed unless a [`Listener`] is running.
#[derive(Clone, Default)]
pub struct Boards(Arc<Mutex<Option<Devices>>>);

struct Devices {
    connection: Connection,
    queue: QueueHandle<State>,
    data: (WlDataDeviceManager, WlDataDevice),
    /// Not every compositor has a primary selection.
    primary: Option<(PrimaryManager, PrimaryDevice)>,
    clipboard_offer: Option<WlDataOffer>,
    primary_offer: Option<PrimaryOffer>,
    /// That of the user's last input, without which the compositor refuses a copy.
    serial: u32,
}

/// The MIME types that an offer has.
#[derive(Default)]
struct Types(Mutex<Vec<String>>);

/// The thread that takes the devices' events.
pub struct Listener {
    boards: Boards,
    thread: Option<JoinHandle<()>>,
}

impl Boards {
    pub fn is_open(&self) -> bool {
        self.0.lock().is_some()
    }

    /// Returns what is on a board, as the first of these types that it has.
    pub fn read(&self, board: Board, types: &[&str], most: usize) -> Result<Vec<u8>> {
        let (reader, writer) = std::io::pipe()?;
        self.with(|devices| {
            match board {
                Board::Clipboard => {
                    let offer = devices.clipboard_offer.as_ref().context("the clipboard is empty")?;
                    offer.receive(first_offered(offer, types)?, writer.as_fd());
                }
                Board::Primary => {
                    let offer = devices.primary_offer.as_ref().context("nothing is selected")?;
                    offer.receive(first_offered(offer, types)?, writer.as_fd());
                }
            }
            Ok(())
        })?;
        drop(writer);
        pipes::read(reader, most)
    }

    pub fn write(&self, board: Board, forms: Vec<Form>) -> Result<()> {
        let types: Vec<String> = forms.iter().flat_map(|form| form.types).map(|&name| name.into()).collect();
        self.with(|devices| {
            match board {
                Board::Clipboard => {
                    let (manager, device) = &devices.data;
                    let source = manager.create_data_source(&devices.queue, forms);
                    types.into_iter().for_each(|name| source.offer(name));
                    device.set_selection(Some(&source), devices.serial);
                }
                Board::Primary => {
                    let (manager, device) =
                        devices.primary.as_ref().context("there is no primary selection")?;
                    let source = manager.create_source(&devices.queue, forms);
                    types.into_iter().for_each(|name| source.offer(name));
                    device.set_selection(Some(&source), devices.serial);
                }
            }
            Ok(())
        })
    }

    /// Every request from outside the listener is made here, so that none can follow the display's closing.
    fn with(&self, make_requests: impl FnOnce(&mut Devices) -> Result<()>) -> Result<()> {
        let mut devices = self.0.lock();
        let devices = devices.as_mut().context("the display has closed")?;
        make_requests(devices)?;
        Ok(devices.connection.flush()?)
    }
}

fn first_offered(offer: &impl Proxy, wanted: &[&str]) -> Result<String> {
    let offered = offer.data::<Types>().context("it is not one of the window's offers")?.0.lock();
    let found = wanted.iter().find(|&wanted| offered.iter().any(|name| name == wanted));
    found.map(|&name| name.into()).with_context(|| format!("it is offered only as {offered:?}"))
}

impl Listener {
    /// Opens `boards`. `on_drop` is called on another thread.
    ///
    /// # Safety
    /// The display must stay open until the result has been dropped.
    pub unsafe fn start(
        display: WaylandDisplayHandle,
        boards: Boards,
        on_drop: impl Fn(Dropped) + Send + Sync + 'static,
    ) -> Result<Self> {
        // SAFETY: the caller's promise. The backend doesn't close a display that it was lent.
        let backend = unsafe { Backend::from_foreign_display(display.display.as_ptr().cast()) };
        let connection = Connection::from_backend(backend);
        let (globals, mut events) = registry_queue_init::<State>(&connection)?;
        let queue = events.handle();
        let seat: WlSeat = globals.bind(&queue, 3..=5, ())?;
        let manager: WlDataDeviceManager = globals.bind(&queue, 3..=3, ())?;
        let device = manager.get_data_device(&seat, &queue, ());
        let primary = globals.bind(&queue, 1..=1, ()).ok().map(|manager: PrimaryManager| {
            let device = manager.get_device(&seat, &queue, ());
            (manager, device)
        });
        *boards.0.lock() = Some(Devices {
            connection,
            queue,
            data: (manager, device),
            primary,
            clipboard_offer: None,
            primary_offer: None,
            serial: 0,
        });
        let mut state = State::new(boards.clone(), Arc::new(on_drop));
        let thread = std::thread::spawn(move || {
            while state.boards.is_open() {
                if let Err(error) = events.blocking_dispatch(&mut state) {
                    return log::warn!("the clipboard has lost its display: {error}");
                }
            }
        });
        Ok(Self { boards, thread: Some(thread) })
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let Some(devices) = self.boards.0.lock().take() else { return };
        // The answer wakes the thread, which then finds the boards closed.
        devices.connection.display().sync(&devices.queue, ());
        if let Err(error) = devices.connection.flush() {
            log::info!("the display has gone before the clipboard: {error}");
        }
        // A thread that has panicked has said so itself.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
