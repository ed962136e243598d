//! Every call that takes a path, on every kind of path.

use crate::{CREATE, FOLDER, FOLLOW, PLAIN, WRITE, create, empty, listing, summary};
use conformance::{Fd, How, Result};
use wasi::{OFLAGS_CREAT, OFLAGS_DIRECTORY, OFLAGS_EXCL};

const NAMES: [&str; 12] = [
    "absent",
    "absent/",
    "file",
    "file/",
    "empty",
    "empty/",
    "full",
    "full/file",
    "to-file",
    "to-full",
    "dangling",
    "loop",
];
const ROUTES: [&str; 13] = [
    "",
    ".",
    "..",
    "/file",
    "file\0",
    "file///",
    "file/below",
    "absent/below",
    "full///",
    "full/.//../empty/../full///./file",
    "full/../../conformance of paths/file",
    "to-full/file",
    "loop/below",
];

pub fn check(folder: Fd) -> Result {
    furnish(folder)?;
    for path in NAMES.into_iter().chain(ROUTES) {
        println!("## {path:?}");
        look(folder, path);
    }
    for path in NAMES {
        println!("## changing {path:?}");
        change(folder, "create", folder.open(path, CREATE).and_then(Fd::close))?;
        let exclusive = How { open: OFLAGS_CREAT | OFLAGS_EXCL, ..PLAIN };
        change(folder, "create anew", folder.open(path, exclusive).and_then(Fd::close))?;
        change(folder, "make folder", folder.make_folder(path))?;
        change(folder, "remove folder", folder.remove_folder(path))?;
        change(folder, "remove file", folder.remove_file(path))?;
        change(folder, "symlink", folder.symlink("target", path))?;
        change(folder, "link, following", folder.link(FOLLOW, path, folder, "new"))?;
        change(folder, "link as new", folder.link(0, path, folder, "new"))?;
        change(folder, "link from file", folder.link(0, "file", folder, path))?;
        change(folder, "rename to new", folder.rename(path, folder, "new"))?;
        for from in ["file", "empty", "empty/"] {
            change(folder, &format!("rename from {from}"), folder.rename(from, folder, path))?;
        }
    }
    println!("## odd changes");
    show!(folder.symlink("/", "new"), folder.rename("full", folder, "full/inside"));
    show!(folder.make_folder("../out"), folder.rename("file", folder, "../out"));
    show!(folder.open("new", How { open: OFLAGS_CREAT | OFLAGS_DIRECTORY, ..PLAIN }));
    show!(folder.make_folder(&"n".repeat(255)), folder.make_folder(&"n".repeat(256)));
    show!(folder.symlink("../..", "out"), folder.open("out", How { lookup: FOLLOW, ..PLAIN }));
    show!(folder.open("dangling", How { lookup: FOLLOW, ..CREATE }).and_then(Fd::close));
    show!(folder.stat_at(0, "nowhere").map(summary), folder.read_link("to-file", 2));
    Ok(())
}

fn furnish(folder: Fd) -> Result {
    ["empty", "full"].iter().try_for_each(|name| folder.make_folder(name))?;
    create(folder, "file", "outer")?;
    create(folder, "full/file", "the inner one")?;
    let links = [("file", "to-file"), ("full", "to-full"), ("nowhere", "dangling"), ("loop", "loop")];
    links.iter().try_for_each(|(target, name)| folder.symlink(target, name))
}

fn look(folder: Fd, path: &str) {
    for lookup in [0, FOLLOW] {
        let open = |how: How| {
            let opened = folder.open(path, How { lookup, ..how })?;
            opened.stat().map(summary).and_then(|summary| opened.close().map(|()| summary))
        };
        show!(open(PLAIN), open(FOLDER), open(WRITE), folder.stat_at(lookup, path).map(summary));
    }
    show!(folder.read_link(path, 10));
}

/// After a change that worked, prints what the folder then holds, and puts it back as it was.
fn change(folder: Fd, title: &str, result: Result) -> Result {
    print!("{title} = {result:?}");
    if result.is_ok() {
        for entry in listing::all(folder, 4096)?.iter().skip(2) {
            print!(", {}: {}", entry.name, summary(folder.stat_at(0, &entry.name)?));
        }
        empty(folder)?;
        furnish(folder)?;
    }
    println!();
    Ok(())
}
