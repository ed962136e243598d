//! What each kind of descriptor allows.

use crate::{CREATE, FOLDER, PLAIN, READ, WRITE, create, status, summary};
use conformance::{Fd, How, Result};
use wasi::{FDFLAGS_APPEND, FDFLAGS_NONBLOCK, FDFLAGS_SYNC, WHENCE_CUR, WHENCE_END, WHENCE_SET};

pub fn check(folder: Fd) -> Result {
    folder.make_folder("folder")?;
    for (title, path, how) in [
        ("no rights", "file", PLAIN),
        ("read only", "file", READ),
        ("write only", "file", WRITE),
        ("read and write", "file", CREATE),
        ("created with no rights", "file", How { rights: 0, ..CREATE }),
        ("truncated with no rights", "file", How { open: wasi::OFLAGS_TRUNC, ..PLAIN }),
        ("not blocking", "file", How { flags: FDFLAGS_NONBLOCK | FDFLAGS_APPEND, ..CREATE }),
        ("folder", "folder", How { rights: wasi::RIGHTS_FD_SEEK, ..FOLDER }),
        ("folder, not blocking", ".", How { flags: FDFLAGS_NONBLOCK, ..PLAIN }),
    ] {
        println!("## {title}");
        create(folder, "file", "text")?;
        try_everything(folder.open(path, how)?);
    }
    println!("## never opened");
    try_everything(Fd(-31_000i32 as u32));

    println!("## flags that are refused");
    for flags in [FDFLAGS_SYNC | FDFLAGS_APPEND, wasi::FDFLAGS_DSYNC, wasi::FDFLAGS_RSYNC] {
        show!(folder.open("file", How { flags, ..CREATE }));
    }
    renumber(folder)
}

fn try_everything(fd: Fd) {
    show!(status(fd), fd.stat().map(summary), fd.preopened(0));
    show!(fd.read(&[2], None), fd.read(&[2], Some(1)), fd.write(&["w"], None), fd.write(&[], None));
    show!(
        fd.write(&["p"], Some(9)).map(drop),
        fd.resize(3),
        fd.allocate(0, 1),
        fd.advise(0, 0, wasi::ADVICE_RANDOM)
    );
    show!(fd.seek(0, WHENCE_CUR), fd.seek(0, WHENCE_SET), fd.seek(0, WHENCE_END), fd.tell());
    show!(
        fd.set_times(0, 7, wasi::FSTFLAGS_MTIM),
        fd.set_flags(FDFLAGS_SYNC),
        fd.set_flags(0),
        fd.set_rights(0, 0)
    );
    show!(fd.open("absent", PLAIN), fd.list(0, 0).map(|(used, _)| used));
    show!(fd.stat_at(0, "absent").map(summary), fd.remove_file("absent"));
    show!(fd.shut_down(wasi::SDFLAGS_RD), fd.accept(0), fd.close(), fd.close());
}

fn renumber(folder: Fd) -> Result {
    println!("## renumbering");
    let (from, to) = (folder.open("from", CREATE)?, folder.open("file", READ)?);
    from.write(&["moved"], None)?;
    show!(from.renumber(from), from.renumber(to), status(to), to.tell(), to.read(&[9], Some(0)));
    show!(status(from), from.close(), to.renumber(from), from.renumber(to), to.close());
    Ok(())
}
