//! `/proc`. Each file's text is made when it is opened.

mod texts;

pub use texts::{HOST_NAME, MEMORY_SIZE, RELEASE};

use crate::clock;
use crate::contents::Contents;
use crate::errno::*;
use crate::fs::{self, Attributes, Backend, Caching, Mount, Node};
use crate::process::{self, Process, Thread, table};
use alloc::boxed::Box;
use alloc::format;
use alloc::rc::Rc;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use linux_raw_sys::general::{S_IFDIR, S_IFLNK, S_IFREG};

struct Proc;

enum Entry {
    Folder(Vec<String>),
    Text(Box<dyn Fn() -> Vec<u8>>),
    Link(Vec<u8>),
    /// A link that leads to a file itself, which may have no name.
    Reference(Rc<Node>),
}

pub fn mount() -> Result {
    let top = fs::top_of(Mount::new("proc", Proc, Caching::Never, true), attributes_of(&[])?);
    fs::mount_at(b"/proc", top)
}

fn entry(names: &[Rc<[u8]>]) -> Result<Entry> {
    let names: Vec<&str> = names
        .iter()
        .map(|name| str::from_utf8(name))
        .collect::<core::result::Result<_, _>>()
        .map_err(|_| ENOENT)?;
    let text = |text: String| Entry::Link(text.into());
    match names[..] {
        ["self"] => Ok(text(process::this().pid.to_string())),
        ["thread-self"] => Ok(text(format!("{}/task/{}", process::this().pid, process::current().tid.get()))),
        [id, ref rest @ ..] if let Ok(id @ 1..) = id.parse() => {
            process_entry(table::process_of(id).map_err(|_| ENOENT)?, None, rest)
        }
        _ => system_entry(&names.join("/")),
    }
}

fn system_entry(path: &str) -> Result<Entry> {
    if let Some(&(_, make)) = texts::OF_SYSTEM.iter().find(|(name, _)| *name == path) {
        return Ok(Entry::Text(Box::new(move || make().into())));
    }
    let inside = |name: &'static str| {
        if path.is_empty() { Some(name) } else { name.strip_prefix(path)?.strip_prefix('/') }
    };
    let mut children: Vec<String> = texts::OF_SYSTEM
        .iter()
        .filter_map(|(name, _)| Some(inside(name)?.split('/').next()?.into()))
        .collect();
    children.dedup();
    require(!children.is_empty(), ENOENT)?;
    if path.is_empty() {
        children.extend(["self", "thread-self"].map(String::from));
        children.extend(table::processes().iter().map(|process| process.pid.to_string()));
    }
    Ok(Entry::Folder(children))
}

fn process_entry(process: Rc<Process>, thread: Option<Rc<Thread>>, names: &[&str]) -> Result<Entry> {
    let numbers = |numbers: Vec<i32>| Entry::Folder(numbers.iter().map(i32::to_string).collect());
    let number = |name: &str| name.parse::<i32>().map_err(|_| ENOENT);
    Ok(match *names {
        [] => {
            let files = texts::OF_PROCESS.iter().map(|(name, _)| *name);
            Entry::Folder(
                ["cwd", "exe", "fd", "root", "task"].into_iter().chain(files).map(String::from).collect(),
            )
        }
        ["cwd"] => Entry::Reference(process.folders.working.borrow().clone()),
        ["exe"] => Entry::Reference(process.program.borrow().file.clone().ok_or(ENOENT)?),
        ["root"] => Entry::Reference(fs::lookup::root()?),
        ["fd"] => numbers(process.descriptors().numbers()),
        ["fd", fd] => {
            Entry::Reference(process.descriptors().get(number(fd)?).map_err(|_| ENOENT)?.open.node.clone())
        }
        ["task"] => numbers(process.threads.borrow().keys().copied().collect()),
        ["task", tid, ref rest @ ..] if thread.is_none() => {
            let thread = process.threads.borrow().get(&number(tid)?).cloned().ok_or(ENOENT)?;
            process_entry(process, Some(thread), rest)?
        }
        [name] => {
            let &(_, make) = texts::OF_PROCESS.iter().find(|(known, _)| *known == name).ok_or(ENOENT)?;
            let thread = thread.or_else(|| process.threads.borrow().values().next().cloned());
            Entry::Text(Box::new(move || make(&process, thread.as_deref())))
        }
        _ => return Err(ENOENT),
    })
}

fn attributes_of(names: &[Rc<[u8]>]) -> Result<Attributes> {
    let mode = match entry(names)? {
        Entry::Folder(_) => S_IFDIR | 0o555,
        Entry::Text(_) => S_IFREG | 0o444,
        Entry::Link(_) | Entry::Reference(_) => S_IFLNK | 0o777,
    };
    let mut number = [0; 4];
    blake3::Hasher::new().update(&names.join(&b'/')).finalize_xof().fill(&mut number);
    let now = clock::wall();
    let number = u32::from_le_bytes(number).into();
    Ok(Attributes {
        number,
        mode,
        links: 1,
        accessed: now,
        modified: now,
        changed: now,
        ..Attributes::default()
    })
}

impl Backend for Proc {
    fn look_up(&self, folder: &Node, name: &[u8]) -> Result<Attributes> {
        let mut names = folder.names_in_mount();
        names.push(name.into());
        attributes_of(&names)
    }

    fn attributes(&self, node: &Node) -> Result<Attributes> {
        Ok(node.inode.attributes.get())
    }

    fn list(&self, folder: &Node) -> Result<Vec<(Vec<u8>, Attributes)>> {
        let Entry::Folder(names) = entry(&folder.names_in_mount())? else { return Err(ENOTDIR) };
        Ok(names
            .into_iter()
            .flat_map(|name| self.look_up(folder, name.as_bytes()).map(|found| (name.into(), found)))
            .collect())
    }

    fn read_link(&self, node: &Node) -> Result<Vec<u8>> {
        match entry(&node.names_in_mount())? {
            Entry::Link(target) => Ok(target),
            Entry::Reference(target) if target.is_removed() => {
                Ok([&target.path()[..], b" (deleted)"].concat())
            }
            Entry::Reference(target) => Ok(target.path()),
            _ => Err(EINVAL),
        }
    }

    fn open(&self, node: &Node, _: bool, _: bool) -> Result<Rc<dyn Contents>> {
        let Entry::Text(make) = entry(&node.names_in_mount())? else { return Err(EISDIR) };
        Ok(Rc::new(make()))
    }

    fn follow(&self, link: &Node) -> Option<Result<Rc<Node>>> {
        match entry(&link.names_in_mount()) {
            Ok(Entry::Reference(target)) => Some(Ok(target)),
            Ok(_) => None,
            Err(errno) => Some(Err(errno)),
        }
    }
}
