//! `conformance FOLDER` prints the result of each call that it makes, and leaves the folder as it found it.
//!
//! It judges nothing, and prints nothing that may rightly differ between runtimes, folders or runs.

/// Prints each expression with its value.
macro_rules! show {
    ($($call:expr),+ $(,)?) => {{
        $(println!("{} = {:?}", stringify!($call).replace('\n', " "), $call);)+
    }};
}

mod clocks;
mod contents;
mod descriptors;
mod listing;
mod metadata;
mod paths;
mod preopens;
mod streams;

use conformance::{Fd, How, Result};
use std::process::ExitCode;
use wasi::{OFLAGS_CREAT, OFLAGS_DIRECTORY, RIGHTS_FD_READ, RIGHTS_FD_WRITE};

const PLAIN: How = How { lookup: 0, open: 0, rights: 0, flags: 0 };
const FOLDER: How = How { open: OFLAGS_DIRECTORY, ..PLAIN };
const READ: How = How { rights: RIGHTS_FD_READ, ..PLAIN };
const WRITE: How = How { rights: RIGHTS_FD_WRITE, ..PLAIN };
const CREATE: How = How { open: OFLAGS_CREAT, rights: RIGHTS_FD_READ | RIGHTS_FD_WRITE, ..PLAIN };
const FOLLOW: u32 = wasi::LOOKUPFLAGS_SYMLINK_FOLLOW;

/// Each is given an empty folder.
type Area = (&'static str, fn(Fd) -> Result);
const AREAS: [Area; 6] = [
    ("clocks", clocks::check),
    ("contents", contents::check),
    ("descriptors", descriptors::check),
    ("listing", listing::check),
    ("metadata", metadata::check),
    ("paths", paths::check),
];

fn main() -> ExitCode {
    let Some((preopen, path)) = std::env::args().nth(1).and_then(|folder| preopens::find(&folder)) else {
        eprintln!("usage: conformance FOLDER");
        return ExitCode::from(2);
    };
    match check(preopen, &path) {
        Ok(()) => ExitCode::SUCCESS,
        Err(errno) => {
            println!("stopped by {errno:?}");
            ExitCode::FAILURE
        }
    }
}

fn check(preopen: Fd, path: &str) -> Result {
    let top = preopen.open(path, FOLDER)?;
    for (name, area) in AREAS {
        println!("# {name}");
        let scratch = format!("conformance of {name}");
        top.make_folder(&scratch)?;
        let folder = top.open(&scratch, FOLDER)?;
        area(folder)?;
        empty(folder)?;
        // While it is still open.
        top.remove_folder(&scratch)?;
        folder.close()?;
    }
    // These two come last, since they give up descriptors that can't be had again.
    println!("# preopens");
    preopens::check(preopen, path)?;
    println!("# streams");
    streams::check(top)
}

fn create(folder: Fd, path: &str, text: &str) -> Result {
    let file = folder.open(path, CREATE)?;
    file.write(&[text], None)?;
    file.close()
}

fn empty(folder: Fd) -> Result {
    for entry in listing::all(folder, 4096)?.into_iter().filter(|entry| !entry.name.starts_with('.')) {
        if entry.kind == wasi::FILETYPE_DIRECTORY.raw() {
            let inner = folder.open(&entry.name, FOLDER)?;
            empty(inner)?;
            inner.close()?;
            folder.remove_folder(&entry.name)?;
        } else {
            folder.remove_file(&entry.name)?;
        }
    }
    Ok(())
}

/// A descriptor's kind, flags, rights and inherited rights.
fn status(fd: Fd) -> Result<String> {
    let wasi::Fdstat { fs_filetype, fs_flags, fs_rights_base, fs_rights_inheriting } = fd.status()?;
    Ok(format!("{} {fs_flags:#x} {fs_rights_base:#x} {fs_rights_inheriting:#x}", fs_filetype.name()))
}

/// A folder's size and count of names are its file system's own business.
fn summary(stat: wasi::Filestat) -> String {
    match stat.filetype {
        wasi::FILETYPE_DIRECTORY => "DIRECTORY".into(),
        kind => format!("{} of {} bytes and {} names", kind.name(), stat.size, stat.nlink),
    }
}
