//! Copies a tree from one volume to another, with its links, holes and times, and perhaps its modes.
//!
//! An app holds its own key, so its `/data` may be anything: names that lead elsewhere, folders that hold
//! themselves, one block many times over.

use pico_files::SharedFolders;
use pico_fs::DataVolume;
use pico_fs::data::Format;
use pico_services::files::{
    At, Entry, Errno, Handle, Kind, MAX_PATH, Open, Outcome, Request, Status, Times, Volume, escape,
};
use std::collections::HashMap;
use std::ops::Range;

pub const MAX_DEPTH: usize = 1024;
/// Runs of zeroes this long, at multiples of it, become holes.
const PIECE: usize = 16 << 10;
const CHUNK: u64 = 1 << 20;
/// Only these bits of a mode are copied, so nothing becomes set-ID.
const PERMISSIONS: u16 = 0o777;
/// The owner of a copy can always read it, and fill or empty it if it is a folder.
const OWNER_READS: u16 = 0o400;
const OWNER_DOES_ALL: u16 = 0o700;

type Result<T = ()> = std::result::Result<T, Errno>;

pub trait Source: Volume {
    /// The next bytes of a file that may be other than zeroes.
    fn next_extent(&mut self, _file: Handle, offset: u64) -> Result<Option<Range<u64>>> {
        Ok(Some(offset..offset + CHUNK))
    }
}

impl Source for SharedFolders {}

impl Source for DataVolume {
    fn next_extent(&mut self, file: Handle, offset: u64) -> Result<Option<Range<u64>>> {
        Ok(self.medium.next_extent(file, offset)?)
    }
}

pub struct Copier<'a> {
    from: &'a mut dyn Source,
    to: &'a mut dyn Volume,
    /// The copy holds nothing that would need a later format of `/data` than this.
    format: Format,
    /// How much more the source may hold, counting a byte for each name.
    budget: u64,
    /// Where each folder, and each file with several names, was put.
    copied: HashMap<u64, String>,
    buffer: Vec<u8>,
    pub files: u64,
    pub replaced: u64,
    /// The paths that could not be copied, each with why.
    pub failures: Vec<(String, Errno)>,
}

impl<'a> Copier<'a> {
    /// Goes on past whatever fails, unless that is the room at the destination.
    pub fn run(from: &'a mut dyn Source, to: &'a mut dyn Volume, format: Format, budget: u64) -> Self {
        let (copied, files, replaced, failures) = Default::default();
        let mut this = Self {
            from,
            to,
            format,
            budget,
            copied,
            buffer: vec![0; CHUNK as usize],
            files,
            replaced,
            failures,
        };
        if let Err(errno) = this.folder([0, 0], "", 0) {
            this.failures.push((".".into(), errno));
        }
        this
    }

    /// `folders` are the source's handle and the destination's.
    fn folder(&mut self, folders: [Handle; 2], path: &str, depth: usize) -> Result {
        let mut names = Vec::new();
        loop {
            let list = Request::List { folder: folders[0], skip: names.len() as u64 };
            let Outcome::Count(length @ 1..) = self.from.call(list, &[], &mut self.buffer)? else { break };
            names.extend(Entry::decode(&self.buffer[..length as usize]).map(|entry| entry.name.to_owned()));
            self.spend(length / 4)?;
        }
        for name in names {
            let path = format!("{path}{name}");
            if let Err(errno) = self.entry(folders, &name, &path, depth) {
                self.failures.push((path, errno));
            }
            if self.budget == 0 || matches!(self.failures.last(), Some((_, Errno::NOSPC | Errno::DQUOT))) {
                break;
            }
        }
        Ok(())
    }

    fn entry(&mut self, folders: [Handle; 2], name: &str, path: &str, depth: usize) -> Result {
        if name.contains('/') || matches!(name, "." | "..") {
            return Err(Errno::INVAL);
        }
        let [from, to] = folders.map(|folder| At { folder, path: name });
        let status = status_at(self.from, from)?;
        let stat = status.stat;
        let old = status_at(self.to, to).ok().map(|old| old.stat.kind);
        if stat.kind == Kind::Folder {
            if depth >= MAX_DEPTH || self.copied.insert(stat.inode, String::new()).is_some() {
                return Err(Errno::LOOP);
            } else if old != Some(Kind::Folder) {
                let make = match self.format {
                    Format::Wasi => Request::MakeFolder(to),
                    Format::Linux => {
                        Request::CreateFolder { at: to, mode: status.mode & PERMISSIONS | OWNER_DOES_ALL }
                    }
                };
                self.to.call(make, &[], &mut [])?;
            }
            let how = Open { read: true, folder: true, ..Open::default() };
            self.with_open([from, to].map(|at| Request::Open(at, how)), |this, inner| {
                this.folder(inner, &format!("{path}/"), depth + 1)
            })?;
        } else {
            if old.is_some() {
                self.to.call(Request::RemoveFile(to), &[], &mut [])?;
                self.replaced += 1;
            }
            self.other(status, from, to)?;
            self.files += 1;
            if stat.links > 1 && path.len() <= MAX_PATH {
                self.copied.entry(stat.inode).or_insert_with(|| path.into());
            }
        }
        let times = Times { accessed: Some(stat.accessed), modified: Some(stat.modified) };
        self.to.call(Request::SetTimesAt { at: to, follow: false, times }, &[], &mut []).map(drop)
    }

    fn other(&mut self, status: Status, from: At<'_>, to: At<'_>) -> Result {
        let Status { stat, mode } = status;
        // Where the destination has no hard links, each name gets a copy.
        if let Some(path) = self.copied.get(&stat.inode)
            && self.to.call(Request::Link { from: At { folder: 0, path }, to }, &[], &mut []).is_ok()
        {
            return Ok(());
        }
        if stat.kind == Kind::Symlink {
            return self.symlink(from, to);
        }
        let read = Request::Open(from, Open { read: true, ..Open::default() });
        let make = match self.format {
            Format::Wasi => {
                Request::Open(to, Open { write: true, create: true, exclusive: true, ..Open::default() })
            }
            Format::Linux => Request::Create { at: to, mode: mode & PERMISSIONS | OWNER_READS },
        };
        // Part of a file would pass for the whole.
        self.with_open([read, make], |this, files| {
            this.contents(files, stat.size)
                .inspect_err(|_| _ = this.to.call(Request::RemoveFile(to), &[], &mut []))
        })
    }

    fn symlink(&mut self, from: At<'_>, to: At<'_>) -> Result {
        let Outcome::Count(length) = self.from.call(Request::ReadTarget(from), &[], &mut self.buffer)? else {
            return Err(Errno::IO);
        };
        let bytes = &self.buffer[..length as usize];
        let target: &String = &escape(bytes).collect();
        let make = match self.format {
            Format::Wasi if str::from_utf8(bytes).is_err() => return Err(Errno::ILSEQ),
            Format::Wasi => Request::Symlink { target, at: to },
            Format::Linux => Request::CreateSymlink { target, at: to },
        };
        self.to.call(make, &[], &mut []).map(drop)
    }

    fn contents(&mut self, [from, to]: [Handle; 2], size: u64) -> Result {
        let mut offset = 0;
        while let Some(extent) = self.from.next_extent(from, offset)?.filter(|extent| extent.start < size) {
            let length = (extent.end.min(size) - extent.start).min(CHUNK);
            self.spend(length)?;
            let bytes = &mut self.buffer[..length as usize];
            let read = Request::Read { file: from, offset: extent.start, most: length as u32 };
            if self.from.call(read, &[], bytes)? != Outcome::Count(length) {
                return Err(Errno::IO);
            }
            for (start, piece) in (extent.start..).step_by(PIECE).zip(bytes.chunks(PIECE)) {
                if piece.iter().any(|&byte| byte != 0) {
                    self.to.call(Request::Write { file: to, offset: Some(start) }, piece, &mut [])?;
                }
            }
            offset = extent.start + length;
        }
        self.to.call(Request::Resize(to, size), &[], &mut []).map(drop)
    }

    fn with_open(
        &mut self,
        openings: [Request<'_>; 2],
        work: impl FnOnce(&mut Self, [Handle; 2]) -> Result,
    ) -> Result {
        let from = open(self.from, openings[0])?;
        let outcome = open(self.to, openings[1]).and_then(|to| {
            let outcome = work(self, [from, to]);
            self.to.call(Request::Close(to), &[], &mut []).and(outcome)
        });
        self.from.call(Request::Close(from), &[], &mut []).and(outcome)
    }

    fn spend(&mut self, amount: u64) -> Result {
        self.budget = self.budget.saturating_sub(amount);
        if self.budget == 0 { Err(Errno::IO) } else { Ok(()) }
    }
}

fn status_at(volume: &mut dyn Volume, at: At<'_>) -> Result<Status> {
    let Outcome::Status(status) = volume.call(Request::StatusAt(at), &[], &mut [])? else {
        return Err(Errno::IO);
    };
    Ok(status)
}

fn open(volume: &mut dyn Volume, opening: Request<'_>) -> Result<Handle> {
    let Outcome::Opened(handle, _) = volume.call(opening, &[], &mut [])? else {
        return Err(Errno::IO);
    };
    Ok(handle)
}
