//! What is known of a file, other than its bytes.

use crate::{CREATE, FOLDER, FOLLOW, READ, create, summary};
use conformance::{Fd, Result, time};
use wasi::{FSTFLAGS_ATIM, FSTFLAGS_ATIM_NOW, FSTFLAGS_MTIM, FSTFLAGS_MTIM_NOW, Filestat};

const BOTH: u16 = FSTFLAGS_ATIM | FSTFLAGS_MTIM;
/// In 2001, and not a whole microsecond.
const THEN: u64 = 1_000_000_000_123_456_789;

pub fn check(folder: Fd) -> Result {
    // A file system's clock may lag a little.
    let start = time(wasi::CLOCKID_REALTIME, 0)? - 2_000_000_000;
    let times = |stat: Filestat| {
        [stat.atim, stat.mtim, stat.ctim]
            .map(|time| if time > start { "now".into() } else { time.to_string() })
    };
    let file = folder.open("file", CREATE)?;
    show!(file.stat().map(times), folder.stat().map(times));
    let clashes = [FSTFLAGS_ATIM | FSTFLAGS_ATIM_NOW, FSTFLAGS_MTIM | FSTFLAGS_MTIM_NOW];
    for flags in
        [0, FSTFLAGS_ATIM, FSTFLAGS_MTIM, FSTFLAGS_ATIM_NOW, FSTFLAGS_MTIM_NOW].into_iter().chain(clashes)
    {
        println!("## flags {flags}");
        file.set_times(1, 2, BOTH)?;
        show!(file.set_times(THEN, THEN - 100, flags), file.stat().map(times));
        file.set_times(1, 2, BOTH)?;
        show!(folder.set_times_at(0, "file", THEN, THEN - 100, flags), folder.stat_at(0, "file").map(times));
    }
    println!("## changes");
    show!(file.write(&["x"], None), file.stat().map(times));
    show!(file.set_times(1, 2, BOTH), file.resize(100), file.stat().map(times));
    show!(folder.set_times(1, 2, BOTH), folder.stat().map(times));
    show!(folder.symlink("file", "link"), folder.stat()?.mtim > start);

    println!("## through a symbolic link");
    for lookup in [0, FOLLOW] {
        show!(folder.set_times_at(lookup, "link", 0, THEN + u64::from(lookup), FSTFLAGS_MTIM));
        show!(times(folder.stat_at(0, "link")?)[1], times(folder.stat_at(FOLLOW, "link")?)[1]);
    }
    identity(folder, file)
}

fn identity(folder: Fd, file: Fd) -> Result {
    println!("## identity");
    let everything = |stat: Filestat| (stat.dev, stat.ino, stat.atim, stat.mtim, stat.ctim, summary(stat));
    create(folder, "other", "")?;
    let (one, other) = (file.stat()?, folder.stat_at(0, "other")?);
    show!(one.dev == other.dev, one.ino == other.ino);
    folder.make_folder("folder")?;
    let inner = folder.open("folder", FOLDER)?;
    show!(folder.link(0, "file", inner, "second"), inner.rename("second", folder, "third"));
    let linked = folder.open("third", READ)?;
    show!(everything(linked.stat()?) == everything(file.stat()?), linked.stat().map(summary));
    show!(folder.remove_file("file"), linked.stat().map(summary), linked.stat()?.ino == one.ino);
    show!(folder.rename("folder", folder, "moved"), inner.stat()?.ino == folder.stat_at(0, "moved")?.ino);
    show!(
        folder.remove_folder("moved"),
        folder.make_folder("moved"),
        inner.make_folder("in a removed folder")
    );
    [file, inner, linked].into_iter().try_for_each(Fd::close)
}
