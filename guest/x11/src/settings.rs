//! Tells toolkits the tab's scale: by XSETTINGS, which they follow while they run, and by the resource `Xft.dpi`.

use crate::connection::Connection;
use alloc::vec::Vec;
use alloc::{format, vec};
use x11rb_protocol::protocol::xproto::{AtomEnum, CreateWindowAux, Window};

pub struct Settings {
    window: Window,
    serial: u32,
    scale: u32,
}

enum Value {
    Number(u32),
    Text(&'static str),
}

impl Settings {
    pub fn new(x: &mut Connection) -> Self {
        let window = x.create_window(x.root, &CreateWindowAux::new());
        x.own_selection(window, x.atoms.settings_selection);
        Self { window, serial: 0, scale: 0 }
    }

    /// `scale` is in hundredths, and at least 100.
    pub fn set_scale(&mut self, x: &mut Connection, scale: u32) {
        if scale == self.scale {
            return;
        }
        self.scale = scale;
        self.serial += 1;
        let dpi = 96 * scale / 100;
        // GTK scales its widgets only by whole numbers. Its fonts make up the rest.
        let widget_scale = (scale + 25) / 100;
        let settings = [
            ("Gdk/UnscaledDPI", Value::Number(dpi * 1024 / widget_scale)),
            ("Gdk/WindowScalingFactor", Value::Number(widget_scale)),
            // A window can't be minimised, so its own title bar should not offer that.
            ("Gtk/DecorationLayout", Value::Text(":close")),
            // With no GPU, they cost more than they give.
            ("Gtk/EnableAnimations", Value::Number(0)),
            ("Xft/Antialias", Value::Number(1)),
            ("Xft/DPI", Value::Number(dpi * 1024)),
            ("Xft/HintStyle", Value::Text("hintslight")),
            ("Xft/Hinting", Value::Number(1)),
            ("Xft/RGBA", Value::Text("none")),
        ];
        x.set_bytes(self.window, x.atoms.settings, x.atoms.settings, &encode(&settings, self.serial));
        let resources = format!("Xft.dpi:\t{dpi}\n");
        x.set_bytes(x.root, AtomEnum::RESOURCE_MANAGER.into(), AtomEnum::STRING.into(), resources.as_bytes());
    }
}

fn encode(settings: &[(&str, Value)], serial: u32) -> Vec<u8> {
    // The first byte says that numbers are little-endian.
    let mut bytes = vec![0; 4];
    bytes.extend(serial.to_le_bytes());
    bytes.extend((settings.len() as u32).to_le_bytes());
    for (name, value) in settings {
        let kind = u8::from(matches!(value, Value::Text(_)));
        bytes.extend([kind, 0]);
        bytes.extend((name.len() as u16).to_le_bytes());
        append_padded(&mut bytes, name);
        bytes.extend(serial.to_le_bytes());
        match value {
            Value::Number(number) => bytes.extend(number.to_le_bytes()),
            Value::Text(text) => {
                bytes.extend((text.len() as u32).to_le_bytes());
                append_padded(&mut bytes, text);
            }
        }
    }
    bytes
}

fn append_padded(bytes: &mut Vec<u8>, text: &str) {
    bytes.extend(text.as_bytes());
    bytes.resize(bytes.len().next_multiple_of(4), 0);
}
