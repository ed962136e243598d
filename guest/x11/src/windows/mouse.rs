//! What the user does to windows with the pointer: raising, moving, resizing, maximising and closing them.

use super::Windows;
use super::drag::{Drag, Edges};
use super::frame::Part;
use crate::connection::{CURRENT_TIME, Connection, NONE};
use x11rb_protocol::protocol::xproto::{
    self, Allow, ButtonPressEvent, EventMask, GrabMode, KeyButMask, MotionNotifyEvent, Window,
};

const LEFT_BUTTON: u8 = 1;
/// In milliseconds.
const DOUBLE_CLICK: u32 = 400;

impl Windows {
    fn index_of_frame(&self, window: Window) -> Option<usize> {
        self.clients
            .iter()
            .position(|client| client.frame.as_ref().is_some_and(|frame| frame.window == window))
    }

    pub(super) fn on_press(&mut self, x: &mut Connection, press: ButtonPressEvent) {
        let Some(index) = self.index_of_frame(press.event) else {
            // The click was caught on its way to a window without the keyboard, and now goes on.
            self.activate(x, press.event);
            return x.send(xproto::AllowEventsRequest { mode: Allow::REPLAY_POINTER, time: CURRENT_TIME });
        };
        if press.detail != LEFT_BUTTON {
            return;
        }
        let client = &mut self.clients[index];
        let window = client.window;
        let pointer = (press.root_x, press.root_y);
        match self.style.part_at(client.area, press.root_x.into(), press.root_y.into()) {
            Part::CloseButton => return client.close(x),
            Part::Border(edges) => self.begin_drag(index, edges, pointer),
            Part::Title => {
                let is_second =
                    |(clicked, time)| clicked == window && press.time.wrapping_sub(time) <= DOUBLE_CLICK;
                if self.last_title_click.take().is_some_and(is_second) && !client.hints.size.is_fixed() {
                    client.is_maximized = !client.is_maximized;
                    client.arrange(x, &self.style, self.screen);
                    client.publish_state(x, &self.style);
                } else {
                    self.last_title_click = Some((window, press.time));
                    self.begin_drag(index, Edges::default(), pointer);
                }
            }
        }
        self.activate(x, window);
    }

    pub(super) fn on_motion(&mut self, x: &mut Connection, motion: MotionNotifyEvent) {
        let pointer = (motion.root_x.into(), motion.root_y.into());
        if let Some(drag) = self.drag
            && let Some(index) = self.index_of(drag.window)
        {
            self.last_title_click.take_if(|_| pointer != drag.pointer);
            let client = &mut self.clients[index];
            let mut area = drag.area_at(pointer, &client.hints.size);
            // The title bar stays within reach.
            area.y = area.y.max(client.room(&self.style, self.screen).y);
            client.floating_area = area;
            client.arrange(x, &self.style, self.screen);
        } else if let Some(client) = self.index_of_frame(motion.event).map(|index| &self.clients[index])
            && let Some(frame) = &client.frame
            && let Part::Border(edges) = self.style.part_at(client.area, pointer.0, pointer.1)
        {
            frame.set_cursor(x, &self.style, edges);
        }
    }

    /// The user has pressed a button on a title bar or border that the app draws itself.
    pub(super) fn begin_drag_for_app(
        &mut self,
        x: &mut Connection,
        index: usize,
        edges: Edges,
        pointer: (i16, i16),
    ) {
        if !self.clients[index].is_floating() {
            return;
        }
        x.ask(xproto::GrabPointerRequest {
            owner_events: false,
            grab_window: x.root,
            event_mask: EventMask::BUTTON_RELEASE | EventMask::POINTER_MOTION,
            pointer_mode: GrabMode::ASYNC,
            keyboard_mode: GrabMode::ASYNC,
            confine_to: NONE,
            cursor: NONE,
            time: CURRENT_TIME,
        });
        self.begin_drag(index, edges, pointer);
        // The button may have come up before the grab.
        let state = x.ask(xproto::QueryPointerRequest { window: x.root });
        if !state.is_some_and(|state| state.mask.contains(KeyButMask::BUTTON1)) {
            self.end_drag(x);
        }
    }

    fn begin_drag(&mut self, index: usize, edges: Edges, (x, y): (i16, i16)) {
        let client = &self.clients[index];
        if client.is_floating() {
            self.drag =
                Some(Drag { window: client.window, edges, pointer: (x.into(), y.into()), area: client.area });
        }
    }

    pub(super) fn end_drag(&mut self, x: &mut Connection) {
        if self.drag.take().is_some() {
            x.send(xproto::UngrabPointerRequest { time: CURRENT_TIME });
        }
    }
}
