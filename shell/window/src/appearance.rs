//! Whether the desktop prefers dark, from its settings portal.

use crate::Remote;
use zbus::blocking::{Connection, Proxy};
use zbus::zvariant::{OwnedValue, Value};

const SETTING: (&str, &str) = ("org.freedesktop.appearance", "color-scheme");

/// Until the portal answers, and where there is none.
pub fn guess() -> bool {
    std::env::var("GTK_THEME").is_ok_and(|theme| theme.to_ascii_lowercase().ends_with("dark"))
}

/// Tells the window now, and at each change.
pub fn watch(remote: &Remote) -> zbus::Result<()> {
    let (name, path) = ("org.freedesktop.portal.Desktop", "/org/freedesktop/portal/desktop");
    let portal = Proxy::new(&Connection::session()?, name, path, "org.freedesktop.portal.Settings")?;
    let changes = portal.receive_signal_with_args("SettingChanged", &[(0, SETTING.0), (1, SETTING.1)])?;
    let value: OwnedValue = portal.call("Read", &SETTING)?;
    remote.set_system_theme(is_dark(&value));
    for change in changes {
        let (_, _, value): (String, String, OwnedValue) = change.body().deserialize()?;
        remote.set_system_theme(is_dark(&value));
    }
    Ok(())
}

/// `Read` wraps its answer twice.
fn is_dark(value: &Value<'_>) -> bool {
    match value {
        Value::Value(inner) => is_dark(inner),
        other => *other == Value::U32(1),
    }
}
