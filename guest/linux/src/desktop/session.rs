//! The variables and files that tell toolkits what kind of desktop they are on.

use crate::embedding::{self, Surroundings};
use crate::errno::*;
use crate::fs::{self, Inode};
use alloc::format;
use alloc::rc::Rc;
use alloc::vec::Vec;
use linux_raw_sys::general::O_RDONLY;

const ICONS: &str = "/run/picodesk/icons";
const SCRIPTS: &str = "/run/picodesk/bin";
const RUNTIME_FOLDER: &[u8] = b"/run/session";

/// The publisher can give any of these another value.
const DEFAULTS: [(&str, &str); 11] = [
    ("XCURSOR_PATH", ICONS),
    ("XDG_SESSION_TYPE", "x11"),
    // The session bus has no services.
    ("GIO_USE_VFS", "local"),
    ("GSETTINGS_BACKEND", "keyfile"),
    // There is no OpenGL.
    ("GDK_DEBUG", "gl-disable"),
    ("GSK_RENDERER", "cairo"),
    ("QT_QUICK_BACKEND", "software"),
    ("QT_XCB_GL_INTEGRATION", "none"),
    ("SDL_FRAMEBUFFER_ACCELERATION", "0"),
    ("SDL_RENDER_DRIVER", "software"),
    // Qt 5 follows the scale only if it is told to.
    ("QT_ENABLE_HIGHDPI_SCALING", "1"),
];

pub fn prepare(surroundings: &mut Surroundings) -> Result {
    for (name, value) in DEFAULTS {
        surroundings.set_default(name, value);
    }
    set(surroundings, "DISPLAY", b":0");
    prepend(surroundings, "PATH", SCRIPTS, "/usr/bin");
    // Qt refuses a runtime folder that others may enter.
    create_folder(RUNTIME_FOLDER, 0o700)?;
    set(surroundings, "XDG_RUNTIME_DIR", RUNTIME_FOLDER);
    let cursors = fs::pinned_folder(format!("{ICONS}/default/cursors").as_bytes())?;
    for name in pico_x11::cursor_names() {
        fs::pin_in(&cursors, name.as_bytes(), Inode::text(pico_x11::cursor_file()));
    }
    Ok(())
}

/// Puts one of the runtime's own files at an absolute path.
pub fn add_file(path: &str, inode: Rc<Inode>) -> Result {
    let (folder, name) = path.rsplit_once('/').ok_or(EINVAL)?;
    fs::pin_in(&fs::pinned_folder(folder.as_bytes())?, name.as_bytes(), inode);
    Ok(())
}

/// Gives the app a command.
pub fn add_script(name: &str, text: &str) -> Result {
    let script = Inode::text(text.into());
    script.update(|attributes| attributes.mode |= 0o111);
    add_file(&format!("{SCRIPTS}/{name}"), script)
}

pub fn create_folder(path: &[u8], mode: u32) -> Result {
    fs::names::create_folder(&fs::lookup::place(&fs::lookup::root()?, path)?, mode)
}

pub fn read_file(path: &[u8]) -> Result<Vec<u8>> {
    let open = embedding::open(path, O_RDONLY, 0)?;
    let mut bytes = alloc::vec![0; open.attributes()?.size as usize];
    let length = open.file.read(&open, &mut bytes)?;
    bytes.truncate(length);
    Ok(bytes)
}

/// Puts a folder first in a variable that lists folders. `usual` is what the variable means while it is not set.
pub fn prepend(surroundings: &mut Surroundings, name: &str, folder: &str, usual: &str) {
    let rest = surroundings.variable(name).unwrap_or(usual.as_bytes());
    let value: Vec<u8> = [folder.as_bytes(), rest].join(&b':');
    set(surroundings, name, &value);
}

fn set(surroundings: &mut Surroundings, name: &str, value: &[u8]) {
    let prefix = format!("{name}=");
    surroundings.environment.retain(|variable| !variable.starts_with(prefix.as_bytes()));
    surroundings.environment.push([prefix.as_bytes(), value].concat());
}
