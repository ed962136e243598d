//! The folders that a program starts with.

use crate::{CREATE, FOLDER, PLAIN, READ, status};
use conformance::{Fd, How, Result, preopens};

/// The preopen that lies closest above a folder, and the path from there.
pub fn find(folder: &str) -> Option<(Fd, String)> {
    let below = |(fd, name): (Fd, String)| {
        let rest = std::path::Path::new(folder).strip_prefix(name).ok()?.to_str()?;
        Some((fd, rest.to_owned()))
    };
    let (fd, rest) = preopens().filter_map(below).min_by_key(|(_, rest)| rest.len())?;
    Some((fd, if rest.is_empty() { ".".into() } else { rest }))
}

pub fn check(preopen: Fd, path: &str) -> Result {
    let name = preopen.preopened(0)?;
    show!(status(preopen), preopen.preopened(-1), preopen.preopened(1)? == format!("{name}?"));
    let rights = preopen.status()?.fs_rights_base;
    for how in [
        PLAIN,
        FOLDER,
        How { rights, ..PLAIN },
        How { rights, ..FOLDER },
        How { rights: READ.rights, ..FOLDER },
        How { rights: CREATE.rights, ..FOLDER },
    ] {
        show!(preopen.open(path, how).and_then(status));
    }
    let (kept, moved) = (preopen.open(path, FOLDER)?, preopen.open(path, FOLDER)?);
    let identity = |fd: Fd| fd.stat().map(|stat| (stat.dev, stat.ino));
    show!(kept > preopen, moved.renumber(preopen), identity(preopen)? == identity(kept)?);
    show!(preopen.preopened(0), status(moved), preopen.close(), status(preopen), status(kept));
    Ok(())
}
