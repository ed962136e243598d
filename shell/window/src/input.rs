//! Turns the desktop's input into the shell's shortcuts and the app's events.

use crate::tabs::Action;
use pico_services::display::{Event, key};
use winit::event::{KeyEvent, MouseButton, MouseScrollDelta, WindowEvent};
use winit::keyboard::{Key, KeyCode, ModifiersState, NamedKey, PhysicalKey};

/// How far one click of a wheel goes, in pixels.
const LINE: f32 = 40.0;

#[derive(Default)]
pub struct Input {
    modifiers: ModifiersState,
    /// On the canvas, so negative above it.
    pointer: (i32, i32),
    /// The buttons that went down on the canvas. Their drag stays the app's wherever it goes.
    held: u32,
}

impl Input {
    /// These never reach an app.
    pub fn shortcut(&self, event: &WindowEvent, current_tab: usize) -> Option<Action> {
        let WindowEvent::KeyboardInput { event, is_synthetic: false, .. } = event else { return None };
        let control = self.modifiers.control_key();
        Some(match (key_code(event).and_then(char::from_u32), &event.logical_key) {
            _ if !event.state.is_pressed() => return None,
            (Some('l'), _) if control => Action::EditAddress,
            (Some('t'), _) if control => Action::NewTab,
            (Some('w'), _) if control => Action::Close(current_tab),
            (Some('r'), _) if control => Action::Reload,
            (_, Key::Named(NamedKey::Tab)) if control => {
                Action::Cycle(if self.modifiers.shift_key() { -1 } else { 1 })
            }
            _ => return None,
        })
    }

    /// The app's share of an event. `top` is the canvas's first row in the window.
    pub fn translate(&mut self, event: &WindowEvent, top: u32, has_keyboard: bool) -> Vec<Event> {
        let mut events = Vec::new();
        match *event {
            WindowEvent::ModifiersChanged(modifiers) => self.modifiers = modifiers.state(),
            WindowEvent::Focused(focused) => {
                self.held = 0;
                events.push(self.event(Event::FOCUS, focused.into()));
            }
            WindowEvent::CursorMoved { position, .. } => {
                self.pointer = (position.x as i32, position.y as i32 - top.cast_signed());
                events.extend(
                    (self.is_on_canvas() || self.held != 0).then(|| self.event(Event::POINTER_MOVE, 0)),
                );
            }
            WindowEvent::MouseInput { state, button, .. } => {
                let buttons = [MouseButton::Left, MouseButton::Right, MouseButton::Middle];
                let Some((code, _)) = (0..).zip(buttons).find(|&(_, known)| known == button) else {
                    return events;
                };
                if state.is_pressed() && self.is_on_canvas() {
                    self.held |= 1 << code;
                    events.push(self.event(Event::POINTER_DOWN, code));
                } else if !state.is_pressed() && self.held & 1 << code != 0 {
                    self.held &= !(1 << code);
                    events.push(self.event(Event::POINTER_UP, code));
                }
            }
            WindowEvent::MouseWheel { delta, .. } if self.is_on_canvas() => {
                let (x, y) = match delta {
                    MouseScrollDelta::LineDelta(x, y) => ((x * LINE) as i32, (y * LINE) as i32),
                    MouseScrollDelta::PixelDelta(travel) => (travel.x as i32, travel.y as i32),
                };
                events.push(Event { x, y, ..self.event(Event::WHEEL, 0) });
            }
            WindowEvent::KeyboardInput { ref event, is_synthetic: false, .. } if has_keyboard => {
                let pressed = event.state.is_pressed();
                events.extend(
                    key_code(event)
                        .map(|code| self.event(if pressed { Event::KEY_DOWN } else { Event::KEY_UP }, code)),
                );
                let text = event
                    .text
                    .as_deref()
                    .filter(|_| pressed && !self.modifiers.control_key())
                    .unwrap_or_default();
                events.extend(
                    text.chars()
                        .filter(|letter| !letter.is_control())
                        .map(|letter| self.event(Event::TEXT, letter.into())),
                );
            }
            _ => {}
        }
        events
    }

    pub fn is_on_canvas(&self) -> bool {
        self.pointer.1 >= 0
    }

    fn event(&self, kind: u32, code: u32) -> Event {
        let state = self.modifiers;
        let bits = [
            (state.shift_key(), Event::SHIFT),
            (state.control_key(), Event::CONTROL),
            (state.alt_key(), Event::ALT),
        ];
        let modifiers = bits.iter().filter(|(held, _)| *held).map(|(_, bit)| bit).sum();
        Event { kind, code, x: self.pointer.0, y: self.pointer.1, modifiers }
    }
}

/// On a layout with no Latin letters, a letter key is named by its place, so that shortcuts still work.
fn key_code(event: &KeyEvent) -> Option<u32> {
    use KeyCode::*;
    const LETTERS: [KeyCode; 26] = [
        KeyA, KeyB, KeyC, KeyD, KeyE, KeyF, KeyG, KeyH, KeyI, KeyJ, KeyK, KeyL, KeyM, KeyN, KeyO, KeyP, KeyQ,
        KeyR, KeyS, KeyT, KeyU, KeyV, KeyW, KeyX, KeyY, KeyZ,
    ];
    Some(match &event.logical_key {
        // Programs that type for the user end a line with X11's Linefeed key.
        _ if event.text.as_deref() == Some("\n") && event.physical_key != PhysicalKey::Code(KeyJ) => 13,
        Key::Character(text) => {
            let letter = text.chars().next()?.to_lowercase().next()?;
            let by_place =
                ('a'..).zip(LETTERS).find(|&(_, code)| event.physical_key == PhysicalKey::Code(code));
            by_place.filter(|_| letter >= '\u{370}').map_or(letter, |(latin, _)| latin).into()
        }
        Key::Named(named) => match named {
            NamedKey::Backspace => 8,
            NamedKey::Tab => 9,
            NamedKey::Enter => 13,
            NamedKey::Escape => 27,
            NamedKey::Space => 32,
            NamedKey::Delete => 127,
            NamedKey::ArrowLeft => key::LEFT,
            NamedKey::ArrowRight => key::RIGHT,
            NamedKey::ArrowUp => key::UP,
            NamedKey::ArrowDown => key::DOWN,
            NamedKey::Home => key::HOME,
            NamedKey::End => key::END,
            NamedKey::PageUp => key::PAGE_UP,
            NamedKey::PageDown => key::PAGE_DOWN,
            _ => return None,
        },
        _ => return None,
    })
}
