//! Lets the app print a PDF: by `lp` or `lpr`, or by GTK's Print Preview. The shell then asks the user.

use super::session::{self, add_file, add_script};
use super::spool::Spool;
use crate::embedding::Surroundings;
use crate::errno::*;
use crate::fs::Inode;
use alloc::rc::Rc;
use pico_services::printing::MAX_SIZE;

/// It prints the last argument if that is a file, and else its input. The desktop's dialog has the options.
const SCRIPT: &str =
    "#!/bin/sh\nfor last do :; done\ntest -f \"$last\" && exec <\"$last\"\nexec cat >/run/picodesk/printer\n";
const GTK_SETTINGS: &str = "[Settings]\ngtk-print-preview-command=lp %f\n";

pub fn offer(surroundings: &mut Surroundings) -> Result<Rc<Spool>> {
    add_script("lp", SCRIPT)?;
    add_script("lpr", SCRIPT)?;
    add_file("/run/picodesk/config/gtk-3.0/settings.ini", Inode::text(GTK_SETTINGS.into()))?;
    add_file("/run/picodesk/config/gtk-4.0/settings.ini", Inode::text(GTK_SETTINGS.into()))?;
    session::prepend(surroundings, "XDG_CONFIG_DIRS", "/run/picodesk/config", "/etc/xdg");
    Spool::at("/run/picodesk/printer", MAX_SIZE)
}
