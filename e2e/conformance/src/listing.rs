//! Reading a folder.

use crate::{FOLDER, create};
use conformance::{Entry, Fd, Result};

pub fn check(folder: Fd) -> Result {
    show!(describe(folder)?, folder.list(0, 256)?.0);
    create(folder, "file", "")?;
    let (used, entries) = folder.list(0, 256)?;
    for entry in entries {
        show!(folder.list(entry.next, 256)?.1.iter().map(|entry| &entry.name).collect::<Vec<_>>());
    }
    for room in [1, 24, 30, used, used + 1] {
        show!(folder.list(0, room).map(|(used, entries)| (used, entries.len())));
    }
    show!(folder.list(999, 256)?.0);
    folder.make_folder("földer")?;
    folder.symlink("file", "link")?;
    show!(describe(folder)?);

    // More than one reply's worth, read through a buffer that cuts entries short.
    let inner = folder.open("földer", FOLDER)?;
    let names: Vec<_> = (0..1000).map(|index| format!("{index:04}{}", "x".repeat(index % 150))).collect();
    names.iter().try_for_each(|name| create(inner, name, ""))?;
    let listed = all(inner, 4000)?;
    show!(listed.len(), listed.iter().skip(2).map(|entry| &entry.name).eq(&names));
    inner.close()
}

/// Sorted by name.
pub fn all(folder: Fd, room: usize) -> Result<Vec<Entry>> {
    let mut entries = Vec::<Entry>::new();
    loop {
        let (used, more) = folder.list(entries.last().map_or(0, |entry| entry.next), room)?;
        entries.extend(more);
        if used < room {
            entries.sort_by(|one, other| one.name.cmp(&other.name));
            return Ok(entries);
        }
    }
}

/// Each entry's name and kind, and whether its inode is the one that `path_filestat_get` gives.
fn describe(folder: Fd) -> Result<Vec<(String, u8, bool)>> {
    let describe = |Entry { name, inode, kind, .. }| {
        let same = folder.stat_at(0, &name).is_ok_and(|stat| stat.ino == inode);
        (name, kind, same)
    };
    Ok(all(folder, 256)?.into_iter().map(describe).collect())
}
