//! Lets the app open a link, as it would on a desktop: by `xdg-open`, or by the handler that GLib finds for it.
//!
//! Both lead to a script that writes the link to a device. The shell then decides, by its usual rules.

use super::session::{self, add_file, add_script};
use super::spool::Spool;
use crate::embedding::Surroundings;
use crate::errno::*;
use crate::fs::Inode;
use alloc::rc::Rc;
use pico_services::links::MAX_LINK;

const SCRIPT: &str = "#!/bin/sh\nprintf %s \"$1\" >/run/picodesk/links\n";
const DESKTOP_ENTRY: &str = "[Desktop Entry]
Type=Application
Name=Picodesk
Exec=/run/picodesk/bin/xdg-open %u
NoDisplay=true
MimeType=x-scheme-handler/http;x-scheme-handler/https;x-scheme-handler/pico;
";
const HANDLERS: &str = "[Default Applications]
x-scheme-handler/http=picodesk.desktop
x-scheme-handler/https=picodesk.desktop
x-scheme-handler/pico=picodesk.desktop
";

pub fn offer(surroundings: &mut Surroundings) -> Result<Rc<Spool>> {
    add_script("xdg-open", SCRIPT)?;
    add_file("/run/picodesk/share/applications/picodesk.desktop", Inode::text(DESKTOP_ENTRY.into()))?;
    add_file("/run/picodesk/share/applications/mimeapps.list", Inode::text(HANDLERS.into()))?;
    session::prepend(surroundings, "XDG_DATA_DIRS", "/run/picodesk/share", "/usr/local/share:/usr/share");
    surroundings.set_default("BROWSER", "xdg-open");
    Spool::at("/run/picodesk/links", MAX_LINK)
}
