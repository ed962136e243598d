//! A folder of which a program sees one file, and none of its neighbours.
//!
//! Many programs save by writing a temporary file beside the real one, and renaming it. So the program may make other
//! files here. But it doesn't choose their names on the host, or it could make a `.bashrc` in the user's home: beside
//! `photo.png`, what it calls `NAME` is `photo.png.picodesk-NAME`.

use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hasher};
use std::os::unix::ffi::OsStrExt;

const MARK: &str = ".picodesk-";
/// A longer name is shortened in the names of the program's own files, to leave room for the rest.
const MAX_STEM: usize = 64;

pub struct OneFile {
    host_name: OsString,
    guest_name: OsString,
    /// How the host's names for the program's own files begin. A read-only folder has none.
    own_prefix: Option<OsString>,
}

impl OneFile {
    pub fn new(host_name: &OsStr, guest_name: &OsStr, writable: bool) -> Self {
        let own_prefix = writable.then(|| own_prefix(host_name));
        Self { host_name: host_name.into(), guest_name: guest_name.into(), own_prefix }
    }

    pub fn host_name(&self, name: &OsStr) -> Option<OsString> {
        if name == self.guest_name {
            return Some(self.host_name.clone());
        }
        let mut host_name = self.own_prefix.clone()?;
        host_name.push(name);
        Some(host_name)
    }

    pub fn guest_name<'a>(&'a self, name: &'a OsStr) -> Option<&'a OsStr> {
        if name == self.host_name {
            return Some(&self.guest_name);
        }
        let own = name.as_bytes().strip_prefix(self.own_prefix.as_ref()?.as_bytes())?;
        let is_reachable = !matches!(own, b"" | b"." | b"..") && own != self.guest_name.as_bytes();
        is_reachable.then(|| OsStr::from_bytes(own))
    }
}

fn own_prefix(file: &OsStr) -> OsString {
    let mut prefix = file.to_owned();
    if file.len() > MAX_STEM {
        let mut hasher = DefaultHasher::new();
        hasher.write(file.as_bytes());
        let text = file.to_string_lossy();
        let start = &text[..text.floor_char_boundary(MAX_STEM / 2)];
        prefix = format!("{start}-{:016x}", hasher.finish()).into();
    }
    prefix.push(MARK);
    prefix
}
