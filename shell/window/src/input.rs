//! Gives each app its share of the desktop's input: the pointer when that is over it, and keys when it has them.

use crate::panes::Pane;
use crate::{App, Command, keys};
use pico_services::display::Event;
use std::sync::Arc;
use winit::event::{Ime, KeyEvent, MouseButton, MouseScrollDelta};
use winit::keyboard::{ModifiersState, PhysicalKey};

/// How far one click of a wheel goes, in logical pixels.
const LINE: f64 = 40.0;

#[derive(Default)]
pub struct Input {
    pub modifiers: ModifiersState,
    /// In the window, unless it has left.
    pub pointer: Option<(i32, i32)>,
    pub hovered: Option<Pane>,
    /// The buttons that went down on that pane. Their drag stays its own wherever it goes.
    buttons: u32,
    /// Scrolling that has yet to add up to a pixel.
    slack: (f64, f64),
    pub focused: Option<Arc<dyn App>>,
    /// The keys that it has been told are down.
    keys: Vec<HeldKey>,
    /// What an input method is composing for it.
    pub preedit: String,
    lock: Option<Lock>,
}

#[derive(Clone, Copy)]
struct HeldKey {
    place: PhysicalKey,
    code: u32,
    scancode: u16,
}

/// The pointer is locked to an app, which gets all of its buttons and its movement.
struct Lock {
    app: Arc<dyn App>,
    /// Movement that has yet to add up to a whole unit.
    slack: (f64, f64),
}

impl Input {
    pub fn has_keyboard(&self, pane: &Pane) -> bool {
        self.focused.as_ref().is_some_and(|app| pane.is(app))
    }

    /// The app that loses the keyboard is first told that every key is up.
    pub fn focus(&mut self, pane: Option<&Pane>) {
        if pane.map_or(self.focused.is_none(), |pane| self.has_keyboard(pane)) {
            return;
        }
        for held in std::mem::take(&mut self.keys) {
            self.send_stroke(Event::KEY_UP, held, false);
        }
        self.send_key(Event::FOCUS, 0);
        self.buttons = if self.focused.is_some() { 0 } else { self.buttons };
        self.focused = pane.map(|pane| pane.app.clone());
        self.preedit.clear();
        self.send_key(Event::FOCUS, 1);
    }

    /// `under` is the pane at the pointer. Returns whether the hovered one has changed.
    pub fn hover(&mut self, panes: &[Pane], under: Option<&Pane>) -> bool {
        let old = self.hovered.as_ref().and_then(|old| panes.iter().find(|pane| pane.is(&old.app)));
        let locker = panes.iter().find(|pane| self.has_locked_pointer(pane));
        let new = locker.or(old.filter(|_| self.buttons != 0)).or(under);
        let is_same =
            self.hovered.as_ref().map_or(new.is_none(), |old| new.is_some_and(|new| new.is(&old.app)));
        if !is_same {
            self.buttons = 0;
            // With no place: where the pointer has gone is another's business.
            old.inspect(|old| old.app.input(Event { kind: Event::POINTER_LEAVE, ..Event::default() }));
        }
        self.hovered = new.cloned();
        !is_same
    }

    pub fn pointer_locked_by(&self) -> Option<&Arc<dyn App>> {
        self.lock.as_ref().map(|lock| &lock.app)
    }

    pub fn has_locked_pointer(&self, pane: &Pane) -> bool {
        self.pointer_locked_by().is_some_and(|app| pane.is(app))
    }

    pub fn lock_pointer(&mut self, pane: &Pane) {
        self.lock = Some(Lock { app: pane.app.clone(), slack: (0.0, 0.0) });
        pane.app.input(Event { kind: Event::POINTER_LOCK, code: 1, ..Event::default() });
    }

    pub fn unlock_pointer(&mut self) {
        if let Some(lock) = self.lock.take() {
            lock.app.input(Event { kind: Event::POINTER_LOCK, code: 0, ..Event::default() });
        }
    }

    /// The mouse's own movement, which only an app that has locked the pointer gets.
    pub fn mouse_motion(&mut self, (x, y): (f64, f64)) {
        let event = self.event(Event::POINTER_MOTION, 0);
        let Some(lock) = &mut self.lock else { return };
        let x = x + lock.slack.0;
        let y = y + lock.slack.1;
        lock.slack = (x.fract(), y.fract());
        let event = Event { x: x as i32, y: y as i32, ..event };
        if event.x != 0 || event.y != 0 {
            lock.app.input(event);
        }
    }

    pub fn is_dragging(&self) -> bool {
        self.buttons != 0
    }

    pub fn moved(&self) {
        self.send_pointer(Event::POINTER_MOVE, 0);
    }

    pub fn button(&mut self, button: MouseButton, is_down: bool) {
        let buttons = [MouseButton::Left, MouseButton::Right, MouseButton::Middle];
        let Some((code, _)) = (0..).zip(buttons).find(|&(_, known)| known == button) else { return };
        if is_down != (self.buttons & 1 << code != 0) {
            self.buttons ^= 1 << code;
            self.send_pointer(if is_down { Event::POINTER_DOWN } else { Event::POINTER_UP }, code);
        }
    }

    pub fn wheel(&mut self, delta: MouseScrollDelta, scale: f64) {
        let (x, y) = match delta {
            MouseScrollDelta::LineDelta(x, y) => (f64::from(x) * LINE * scale, f64::from(y) * LINE * scale),
            MouseScrollDelta::PixelDelta(travel) => travel.into(),
        };
        let (x, y) = (x + self.slack.0, y + self.slack.1);
        self.slack = (x.fract(), y.fract());
        let event = Event { x: x as i32, y: y as i32, ..self.event(Event::WHEEL, 0) };
        self.hovered.as_ref().filter(|_| (event.x, event.y) != (0, 0)).inspect(|pane| pane.app.input(event));
    }

    pub fn key(&mut self, event: &KeyEvent, clipboard: impl FnOnce() -> String) {
        // By its place, since Shift or the layout may have changed while it was down.
        let held = self
            .keys
            .iter()
            .position(|held| held.place == event.physical_key)
            .map(|index| self.keys.swap_remove(index));
        if !event.state.is_pressed() {
            return held.into_iter().for_each(|held| self.send_stroke(Event::KEY_UP, held, false));
        }
        let is_repeat = held.is_some();
        let held = held.unwrap_or_else(|| HeldKey {
            place: event.physical_key,
            code: keys::code_for_app(event, self.modifiers),
            scancode: keys::scancode(event),
        });
        if keys::is_paste(event, self.modifiers) {
            self.focused.as_ref().inspect(|app| app.command(Command::Paste(clipboard())));
        }
        self.keys.push(held);
        self.send_stroke(Event::KEY_DOWN, held, is_repeat);
        self.type_text(
            event.text.as_deref().filter(|_| !keys::is_command(self.modifiers)).unwrap_or_default(),
        );
    }

    /// Presses Ctrl with a letter, as an item of the menu for text does.
    pub fn press_with_control(&self, letter: char, clipboard: impl FnOnce() -> String) {
        let Some(app) = &self.focused else { return };
        if letter == 'v' {
            app.command(Command::Paste(clipboard()));
        }
        for kind in [Event::KEY_DOWN, Event::KEY_UP] {
            app.input(Event { kind, code: letter.into(), modifiers: Event::CONTROL, ..Event::default() });
        }
    }

    pub fn compose(&mut self, event: &Ime) {
        self.preedit.clear();
        match event {
            Ime::Preedit(text, _) => self.preedit.clone_from(text),
            Ime::Commit(text) => self.type_text(text),
            Ime::Enabled | Ime::Disabled => {}
        }
    }

    fn type_text(&self, text: &str) {
        text.chars()
            .filter(|letter| !letter.is_control())
            .for_each(|letter| self.send_key(Event::TEXT, letter.into()));
    }

    fn send_stroke(&self, kind: u32, held: HeldKey, is_repeat: bool) {
        let mut event = self.event(kind, held.code);
        event.modifiers |= u32::from(held.scancode) << Event::SCANCODE_SHIFT;
        if is_repeat {
            event.modifiers |= Event::REPEAT;
        }
        self.send_to_focused(event);
    }

    fn send_key(&self, kind: u32, code: u32) {
        self.send_to_focused(self.event(kind, code));
    }

    /// The event keeps the pointer's place only if the pointer is over that app.
    fn send_to_focused(&self, event: Event) {
        let Some(app) = &self.focused else { return };
        app.input(if self.hovered.as_ref().is_some_and(|pane| pane.is(app)) {
            event
        } else {
            Event { x: 0, y: 0, ..event }
        });
    }

    fn send_pointer(&self, kind: u32, code: u32) {
        self.hovered.as_ref().inspect(|pane| pane.app.input(self.event(kind, code)));
    }

    fn event(&self, kind: u32, code: u32) -> Event {
        let state = self.modifiers;
        let bits = [
            (state.shift_key(), Event::SHIFT),
            (state.control_key(), Event::CONTROL),
            (state.alt_key(), Event::ALT),
        ];
        let modifiers = bits.iter().filter(|(held, _)| *held).map(|(_, bit)| bit).sum();
        let pointer = self.pointer.unwrap_or_default();
        let (x, y) = self.hovered.as_ref().map_or(pointer, |pane| pane.on_canvas(pointer));
        Event { kind, code, x, y, modifiers }
    }
}
