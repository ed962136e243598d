//! Turns the canvas's events into egui's.

use egui::{
    Key, Modifiers, MouseWheelUnit, PointerButton, RawInput, Theme, TouchPhase, ViewportId, pos2, vec2,
};
use pico_sdk::{Event, Size, clipboard, key, tab};
use std::collections::VecDeque;
use std::io;
use std::time::{Duration, Instant};

const BUTTONS: [PointerButton; 3] = [PointerButton::Primary, PointerButton::Secondary, PointerButton::Middle];

pub struct Input {
    next: RawInput,
    start: Instant,
    unread: VecDeque<Event>,
    held: [bool; 3],
}

impl Input {
    pub fn new() -> Self {
        let next = RawInput {
            system_theme: Some(theme(tab::prefers_dark())),
            max_texture_side: Some(8192),
            ..RawInput::default()
        };
        Self { next, start: Instant::now(), unread: VecDeque::new(), held: [false; 3] }
    }

    /// The events for one pass. A click, or a key that may move the focus, has a pass to itself: however fast
    /// someone types, each letter then reaches the widget that it was meant for.
    pub fn wait(&mut self, timeout: Option<Duration>) -> io::Result<Vec<Event>> {
        if self.unread.is_empty() {
            self.unread.extend(pico_sdk::wait_for_events(timeout)?);
        }
        let stands_alone = |event: &Event| match event.kind {
            Event::KEY_DOWN => {
                event.modifiers & Event::CONTROL != 0 || !(32..key::LEFT).contains(&event.code)
            }
            kind => matches!(
                kind,
                Event::POINTER_DOWN | Event::POINTER_UP | Event::FOCUS | Event::NODE_PRESS
                    ..=Event::NODE_SELECT
            ),
        };
        let count = self.unread.iter().position(stands_alone).map_or(self.unread.len(), |index| index.max(1));
        Ok(self.unread.drain(..count).collect())
    }

    pub fn take(&mut self, size: Size, zoom: f32) -> RawInput {
        let scale = size.scale as f32 / 100.0;
        let mut input = self.next.take();
        input.time = Some(self.start.elapsed().as_secs_f64());
        input.screen_rect = Some(egui::Rect::from_min_size(
            pos2(0.0, 0.0),
            vec2(size.width as f32, size.height as f32) / (scale * zoom),
        ));
        input.viewports.entry(ViewportId::ROOT).or_default().native_pixels_per_point = Some(scale);
        input
    }

    pub fn add_own(&mut self, event: Option<egui::Event>) {
        self.next.events.extend(event);
    }

    pub fn add(&mut self, event: Event, size: Size, zoom: f32) {
        let has = |bit: u32| event.modifiers & bit != 0;
        let control = has(Event::CONTROL);
        let modifiers = Modifiers {
            alt: has(Event::ALT),
            ctrl: control,
            shift: has(Event::SHIFT),
            mac_cmd: false,
            command: control,
        };
        let pos = pos2(event.x as f32, event.y as f32) * 100.0 / (size.scale as f32 * zoom);
        let (events, code) = (&mut self.next.events, event.code as usize);
        self.next.modifiers = modifiers;
        match event.kind {
            Event::POINTER_MOVE => events.push(egui::Event::PointerMoved(pos)),
            Event::POINTER_LEAVE => events.push(egui::Event::PointerGone),
            Event::POINTER_DOWN | Event::POINTER_UP if code < BUTTONS.len() => {
                self.held[code] = event.kind == Event::POINTER_DOWN;
                events.push(egui::Event::PointerButton {
                    pos,
                    button: BUTTONS[code],
                    pressed: self.held[code],
                    modifiers,
                });
            }
            Event::WHEEL => events.push(egui::Event::MouseWheel {
                unit: MouseWheelUnit::Point,
                delta: pos.to_vec2(),
                phase: TouchPhase::Move,
                modifiers,
            }),
            Event::KEY_DOWN | Event::KEY_UP => {
                events.extend(stroke(event.code, event.kind == Event::KEY_DOWN, modifiers))
            }
            Event::TEXT => {
                events.extend(char::from_u32(event.code).map(|letter| egui::Event::Text(letter.into())))
            }
            Event::THEME => self.next.system_theme = Some(theme(event.code == 1)),
            Event::FOCUS => {
                self.next.focused = event.code == 1;
                events.push(egui::Event::WindowFocused(self.next.focused));
                // Let go far from any widget, so that it is no click.
                for (button, _) in
                    BUTTONS.into_iter().zip(std::mem::take(&mut self.held)).filter(|&(_, held)| held)
                {
                    events.push(egui::Event::PointerButton {
                        pos: pos2(-1e4, -1e4),
                        button,
                        pressed: false,
                        modifiers,
                    });
                }
            }
            _ => {}
        }
    }
}

fn theme(is_dark: bool) -> Theme {
    if is_dark { Theme::Dark } else { Theme::Light }
}

fn stroke(code: u32, pressed: bool, modifiers: Modifiers) -> Option<egui::Event> {
    let key = match code {
        8 => Key::Backspace,
        9 => Key::Tab,
        13 => Key::Enter,
        27 => Key::Escape,
        127 => Key::Delete,
        key::LEFT => Key::ArrowLeft,
        key::RIGHT => Key::ArrowRight,
        key::UP => Key::ArrowUp,
        key::DOWN => Key::ArrowDown,
        key::HOME => Key::Home,
        key::END => Key::End,
        key::PAGE_UP => Key::PageUp,
        key::PAGE_DOWN => Key::PageDown,
        key::INSERT => Key::Insert,
        key::F1.. => Key::from_name(&format!("F{}", code - key::F1 + 1))?,
        _ => Key::from_name(char::from_u32(code)?.encode_utf8(&mut [0; 4]))?,
    };
    Some(match (key, pressed && modifiers.ctrl, pressed && modifiers.shift) {
        (Key::C | Key::Insert, true, _) => egui::Event::Copy,
        (Key::X, true, _) => egui::Event::Cut,
        (Key::V, true, _) | (Key::Insert, _, true) => {
            egui::Event::Paste(clipboard::read().ok()?.replace("\r\n", "\n"))
        }
        _ => egui::Event::Key { key, physical_key: None, pressed, repeat: false, modifiers },
    })
}
