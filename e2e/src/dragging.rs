//! The source of a drag between X programs, by version 5 of the XDND protocol.

use std::path::Path;
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    self, ClientMessageEvent, ConnectionExt as _, EventMask, PropMode, SelectionNotifyEvent, WindowClass,
};
use x11rb::wrapper::ConnectionExt as _;

x11rb::atom_manager! {
    Atoms: AtomsCookie {
        XdndActionCopy,
        XdndDrop,
        XdndEnter,
        XdndFinished,
        XdndPosition,
        XdndSelection,
        uri_list: b"text/uri-list",
    }
}

/// Returns once the target has said that it has taken the file.
pub fn drop_file(display: &str, target: u32, path: &Path) {
    let (x, screen) = x11rb::connect(Some(display)).unwrap();
    let atoms = Atoms::new(&x).unwrap().reply().unwrap();
    let source = x.generate_id().unwrap();
    let root = x.setup().roots[screen].root;
    x.create_window(0, source, root, 0, 0, 1, 1, 0, WindowClass::INPUT_ONLY, 0, &Default::default()).unwrap();
    x.set_selection_owner(source, atoms.XdndSelection, x11rb::CURRENT_TIME).unwrap();
    let send = |kind: u32, data: [u32; 5]| {
        x.send_event(false, target, EventMask::NO_EVENT, ClientMessageEvent::new(32, target, kind, data))
            .unwrap();
        x.flush().unwrap();
    };
    send(atoms.XdndEnter, [source, 5 << 24, atoms.uri_list, 0, 0]);
    send(atoms.XdndPosition, [source, 0, 400 << 16 | 400, x11rb::CURRENT_TIME, atoms.XdndActionCopy]);
    loop {
        match x.wait_for_event().unwrap() {
            Event::SelectionRequest(xproto::SelectionRequestEvent {
                time,
                requestor,
                selection,
                target,
                property,
                ..
            }) => {
                let list = format!("file://{}\r\n", path.to_str().unwrap().replace('%', "%25"));
                x.change_property8(PropMode::REPLACE, requestor, property, target, list.as_bytes()).unwrap();
                let response_type = xproto::SELECTION_NOTIFY_EVENT;
                let answer = SelectionNotifyEvent {
                    response_type,
                    sequence: 0,
                    time,
                    requestor,
                    selection,
                    target,
                    property,
                };
                x.send_event(false, requestor, EventMask::NO_EVENT, answer).unwrap();
                send(atoms.XdndDrop, [source, 0, x11rb::CURRENT_TIME, 0, 0]);
            }
            Event::ClientMessage(message) if message.type_ == atoms.XdndFinished => return,
            _ => {}
        }
    }
}
