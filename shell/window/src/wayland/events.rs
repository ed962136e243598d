//! Takes the events of Wayland's data devices, and of the input that lets the window copy.

use super::{Boards, Devices, Dropped, Form, PrimaryDevice, PrimaryManager, PrimaryOffer, Types};
use super::{first_offered, pipes};
use anyhow::Result;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::Arc;
use wayland_client::globals::GlobalListContents;
use wayland_client::protocol::wl_callback::WlCallback;
use wayland_client::protocol::wl_data_device::{self, WlDataDevice};
use wayland_client::protocol::wl_data_device_manager::{DndAction, WlDataDeviceManager};
use wayland_client::protocol::wl_data_offer::{self, WlDataOffer};
use wayland_client::protocol::wl_data_source::{self, WlDataSource};
use wayland_client::protocol::wl_keyboard::{self, WlKeyboard};
use wayland_client::protocol::wl_pointer::{self, WlPointer};
use wayland_client::protocol::wl_registry::{self, WlRegistry};
use wayland_client::protocol::wl_seat::{self, Capability, WlSeat};
use wayland_client::{Connection, Dispatch, Proxy, QueueHandle, WEnum, delegate_noop, event_created_child};
use wayland_protocols::wp::primary_selection::zv1::client::{
    zwp_primary_selection_device_v1 as primary_device, zwp_primary_selection_offer_v1 as primary_offer,
    zwp_primary_selection_source_v1::{self as primary_source, ZwpPrimarySelectionSourceV1 as PrimarySource},
};

const URI_LIST: &str = "text/uri-list";
/// In bytes. That is room for thousands of files.
const MAX_URI_LIST: usize = 1 << 20;

type Queue = QueueHandle<State>;

pub struct State {
    pub boards: Boards,
    on_drop: Arc<dyn Fn(Dropped) + Send + Sync>,
    keyboard: Option<WlKeyboard>,
    pointer: Option<WlPointer>,
    drag: Option<Drag>,
}

/// What is being dragged over one of the windows.
struct Drag {
    offer: WlDataOffer,
    surface: usize,
}

impl State {
    pub fn new(boards: Boards, on_drop: Arc<dyn Fn(Dropped) + Send + Sync>) -> Self {
        Self { boards, on_drop, keyboard: None, pointer: None, drag: None }
    }

    fn update(&self, change: impl FnOnce(&mut Devices)) {
        if let Some(devices) = self.boards.0.lock().as_mut() {
            change(devices);
        }
    }

    fn begin_drag(&mut self, drag: Drag, serial: u32) {
        if let Ok(name) = first_offered(&drag.offer, &[URI_LIST]) {
            drag.offer.accept(serial, Some(name));
            drag.offer.set_actions(DndAction::Copy, DndAction::Copy);
        }
        self.drag = Some(drag);
    }

    /// The other program may be slow to say which files they are, so another thread waits for that.
    fn take_drop(&self, Drag { offer, surface }: Drag) -> Result<()> {
        let (reader, writer) = std::io::pipe()?;
        offer.receive(first_offered(&offer, &[URI_LIST])?, writer.as_fd());
        let boards = self.boards.clone();
        let on_drop = self.on_drop.clone();
        std::thread::spawn(move || {
            let list = pipes::read(reader, MAX_URI_LIST);
            let finished = boards.with(|_| {
                offer.finish();
                offer.destroy();
                Ok(())
            });
            match finished.and(list) {
                Ok(list) => on_drop(Dropped { surface, paths: paths_in(&String::from_utf8_lossy(&list)) }),
                Err(error) => log::warn!("can't take a drop: {error:#}"),
            }
        });
        Ok(())
    }
}

/// Leaves out comments, and whatever is not a file of this machine.
fn paths_in(uri_list: &str) -> Vec<PathBuf> {
    let urls = uri_list.lines().filter_map(|line| url::Url::parse(line).ok());
    urls.filter(|url| url.scheme() == "file").filter_map(|url| url.to_file_path().ok()).collect()
}

delegate_noop!(State: ignore WlCallback);
delegate_noop!(State: WlDataDeviceManager);
delegate_noop!(State: PrimaryManager);

impl Dispatch<WlRegistry, GlobalListContents> for State {
    fn event(
        _: &mut Self,
        _: &WlRegistry,
        _: wl_registry::Event,
        _: &GlobalListContents,
        _: &Connection,
        _: &Queue,
    ) {
    }
}

impl Dispatch<WlSeat, ()> for State {
    fn event(state: &mut Self, seat: &WlSeat, event: wl_seat::Event, (): &(), _: &Connection, queue: &Queue) {
        let wl_seat::Event::Capabilities { capabilities: WEnum::Value(present) } = event else { return };
        if present.contains(Capability::Keyboard) {
            state.keyboard.get_or_insert_with(|| seat.get_keyboard(queue, ()));
        } else if let Some(keyboard) = state.keyboard.take() {
            keyboard.release();
        }
        if present.contains(Capability::Pointer) {
            state.pointer.get_or_insert_with(|| seat.get_pointer(queue, ()));
        } else if let Some(pointer) = state.pointer.take() {
            pointer.release();
        }
    }
}

impl Dispatch<WlKeyboard, ()> for State {
    fn event(
        state: &mut Self,
        _: &WlKeyboard,
        event: wl_keyboard::Event,
        (): &(),
        _: &Connection,
        _: &Queue,
    ) {
        if let wl_keyboard::Event::Enter { serial, .. } | wl_keyboard::Event::Key { serial, .. } = event {
            state.update(|devices| devices.serial = serial);
        }
    }
}

impl Dispatch<WlPointer, ()> for State {
    fn event(state: &mut Self, _: &WlPointer, event: wl_pointer::Event, (): &(), _: &Connection, _: &Queue) {
        if let wl_pointer::Event::Button { serial, .. } = event {
            state.update(|devices| devices.serial = serial);
        }
    }
}

impl Dispatch<WlDataDevice, ()> for State {
    fn event(
        state: &mut Self,
        _: &WlDataDevice,
        event: wl_data_device::Event,
        (): &(),
        _: &Connection,
        _: &Queue,
    ) {
        match event {
            wl_data_device::Event::Selection { id } => state.update(|devices| {
                if let Some(old) = std::mem::replace(&mut devices.clipboard_offer, id) {
                    old.destroy();
                }
            }),
            wl_data_device::Event::Enter { serial, surface, id: Some(offer), .. } => {
                state.begin_drag(Drag { offer, surface: surface.id().as_ptr().addr() }, serial);
            }
            wl_data_device::Event::Leave => {
                if let Some(drag) = state.drag.take() {
                    drag.offer.destroy();
                }
            }
            wl_data_device::Event::Drop => {
                if let Some(Err(error)) = state.drag.take().map(|drag| state.take_drop(drag)) {
                    log::warn!("can't take a drop: {error:#}");
                }
            }
            _ => {}
        }
    }

    event_created_child!(State, WlDataDevice, [wl_data_device::EVT_DATA_OFFER_OPCODE => (WlDataOffer, Types::default())]);
}

impl Dispatch<PrimaryDevice, ()> for State {
    fn event(
        state: &mut Self,
        _: &PrimaryDevice,
        event: primary_device::Event,
        (): &(),
        _: &Connection,
        _: &Queue,
    ) {
        let primary_device::Event::Selection { id } = event else { return };
        state.update(|devices| {
            if let Some(old) = std::mem::replace(&mut devices.primary_offer, id) {
                old.destroy();
            }
        });
    }

    event_created_child!(State, PrimaryDevice, [primary_device::EVT_DATA_OFFER_OPCODE => (PrimaryOffer, Types::default())]);
}

impl Dispatch<WlDataOffer, Types> for State {
    fn event(
        _: &mut Self,
        _: &WlDataOffer,
        event: wl_data_offer::Event,
        types: &Types,
        _: &Connection,
        _: &Queue,
    ) {
        if let wl_data_offer::Event::Offer { mime_type } = event {
            types.0.lock().push(mime_type);
        }
    }
}

impl Dispatch<PrimaryOffer, Types> for State {
    fn event(
        _: &mut Self,
        _: &PrimaryOffer,
        event: primary_offer::Event,
        types: &Types,
        _: &Connection,
        _: &Queue,
    ) {
        if let primary_offer::Event::Offer { mime_type } = event {
            types.0.lock().push(mime_type);
        }
    }
}

impl Dispatch<WlDataSource, Vec<Form>> for State {
    fn event(
        _: &mut Self,
        source: &WlDataSource,
        event: wl_data_source::Event,
        forms: &Vec<Form>,
        _: &Connection,
        _: &Queue,
    ) {
        match event {
            wl_data_source::Event::Send { mime_type, fd } => pipes::send(forms, &mime_type, fd),
            wl_data_source::Event::Cancelled => source.destroy(),
            _ => {}
        }
    }
}

impl Dispatch<PrimarySource, Vec<Form>> for State {
    fn event(
        _: &mut Self,
        source: &PrimarySource,
        event: primary_source::Event,
        forms: &Vec<Form>,
        _: &Connection,
        _: &Queue,
    ) {
        match event {
            primary_source::Event::Send { mime_type, fd } => pipes::send(forms, &mime_type, fd),
            primary_source::Event::Cancelled => source.destroy(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machines_files_are_taken_from_a_drop() {
        let list = "# file:///comment\r\nfile:///a%20b/%C3%A9\r\nhttps://localhost/c\r\nfile://far.test/d\r\nfile://localhost/e";
        assert_eq!(paths_in(list), [PathBuf::from("/a b/é"), PathBuf::from("/e")]);
    }
}
