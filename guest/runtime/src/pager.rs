//! Brings in the image's code and files as they are used.
//!
//! It keeps no record of which pages are present: a fault means that one isn't. It allocates nothing after
//! `start`, and touches no page that could fault, so it can run in the middle of anything else.

use crate::local::Local;
use crate::space;
use alloc::vec::Vec;
use core::ops::Range;
use pico_abi::{Access, BufferId, Error, PAGE, Service, Source};
use pico_image::{Cpu, Manifest, PartId, Role, proof::LEAF};
use pico_services::session::{self, Request};
use pico_sys::{Extent, Fetcher, Line, calls};

/// The most memories in one module that start as views of the code.
const MAX_ALIASES: usize = 8;

static PAGER: Local<Option<Pager>> = Local::new(None);

struct Pager {
    fetcher: Fetcher,
    recording: bool,
    code: Paged,
    files: Paged,
    listing: Paged,
    /// Fetched only for another container to map.
    runtime: Paged,
    /// Where Wasmtime sees the code.
    view: u64,
    aliases: Aliases,
}

/// Writable copies of parts of the code, which are Wasm memories' first contents: where, and from which offset.
pub type Aliases = [(Range<u64>, u64); MAX_ALIASES];

/// All of the code, as it is mapped at `view`.
#[derive(Clone)]
pub struct Code {
    pub buffer: BufferId,
    pub length: u64,
    pub view: u64,
    pub aliases: Aliases,
}

struct Paged {
    id: PartId,
    /// Where the last extent from the cache is mapped.
    window: u64,
    extent: Extent,
    /// The ranges that the startup set has, in order, with where they are mapped.
    startup: Vec<(Range<u64>, u64)>,
}

/// The code and the listing. Pages of the code may be absent until they are touched.
pub fn start(
    line: Line,
    manifest: &Manifest,
    cpu: Cpu,
    recording: bool,
) -> Result<(&'static [u8], &'static [u8]), Error> {
    let mut fetcher = Fetcher::new(line, &manifest.head);
    let id = |role: Role| manifest.part(role).map_or(PartId { hash: [0; 32], length: 0 }, |part| part.id);
    let (mut code, mut files) = (Paged::new(id(Role::Code(cpu)))?, Paged::new(id(Role::Files))?);
    let mut listing = Paged::new(id(Role::Listing))?;
    let mut startup = Paged::new(id(Role::Startup(cpu)))?;
    if listing.id.length > 0 && !listing.fetch_whole(&mut fetcher) {
        return Err(Error::NoBuffer);
    }
    // The cache withholds the startup set once it has everything.
    let mut address = startup.window;
    let has_startup = !recording && startup.id.length > 0 && startup.fetch_whole(&mut fetcher);
    for span in manifest.part(Role::Startup(cpu)).filter(|_| has_startup).iter().flat_map(|part| &part.spans)
    {
        let (start, length) = (u64::from(span.first_page) * PAGE, u64::from(span.pages) * PAGE);
        if span.code { &mut code } else { &mut files }.startup.push((start..start + length, address));
        address += length;
    }
    if !has_startup && !code.fetch_whole(&mut fetcher) {
        return Err(Error::NoBuffer);
    }
    let runtime = Paged::new(manifest.head.runtime)?;
    install(fetcher, recording, [code, files, listing, runtime])
}

/// For a child, which is handed the whole code and has no files.
pub fn start_with(line: Line, buffer: BufferId, length: u64) -> Result<&'static [u8], Error> {
    let part = |length: u64| Paged::new(PartId { hash: [0; 32], length });
    let code = Paged { extent: Extent { buffer, offset: 0, length }, ..part(length)? };
    install(Fetcher::idle(line), false, [code, part(0)?, part(0)?, part(0)?]).map(|(code, _)| code)
}

fn install(
    fetcher: Fetcher,
    recording: bool,
    [code, files, listing, runtime]: [Paged; 4],
) -> Result<(&'static [u8], &'static [u8]), Error> {
    let (view, length, names) =
        (space::reserve(code.id.length)?, code.id.length, (listing.window, listing.id.length));
    let mut pager =
        Pager { fetcher, recording, code, files, listing, runtime, view, aliases: Default::default() };
    pager.show_whole_code()?;
    PAGER.with(|slot| *slot = Some(pager));
    // SAFETY: the listing's window only ever holds the listing; the view reads as the code, by `page_in`.
    Ok(unsafe { (bytes_at(view, length), bytes_at(names.0, names.1)) })
}

/// Fetches the rest of the code, if need be.
pub fn code() -> Option<Code> {
    let fetch = |pager: &mut Pager| {
        let Pager { code, fetcher, .. } = pager;
        if code.extent.length != code.id.length {
            code.fetch_whole(fetcher).then_some(())?;
            pager.show_whole_code().ok()?;
        }
        let Extent { buffer, length, .. } = pager.code.extent;
        Some(Code { buffer, length, view: pager.view, aliases: pager.aliases.clone() })
    };
    with(fetch)?
}

/// The runtime's own part.
pub fn runtime() -> Option<Extent> {
    with(|Pager { runtime, fetcher, .. }| {
        (runtime.extent.length > 0 || runtime.fetch_whole(fetcher)).then_some(runtime.extent)
    })?
}

/// In a new container nothing of the image is mapped, and no buffer is held.
pub fn rejoin() -> Option<()> {
    with(|pager| {
        for part in [&mut pager.code, &mut pager.files, &mut pager.listing, &mut pager.runtime] {
            part.extent = Extent::default();
            part.startup.clear();
        }
        pager.fetcher.started = false;
        (pager.listing.id.length == 0 || pager.listing.fetch_whole(&mut pager.fetcher)).then_some(())
    })??;
    code().map(|_| app_started())
}

/// From now on, a part that can't be fetched is waited for.
pub fn app_started() {
    with(|pager| pager.fetcher.started = true);
}

/// Fills `out` from the files part.
pub fn read_files(mut offset: u64, mut out: &mut [u8]) {
    while !out.is_empty() {
        let Some((address, length)) = with(|pager| pager.locate(false, offset, out.len() as u64)) else {
            return;
        };
        let Some(piece) = out.split_off_mut(..out.len().min(length as usize)) else { return };
        // SAFETY: the range is mapped. Writing to `piece` may page in code, which has a window of its own.
        piece.copy_from_slice(unsafe { bytes_at(address, piece.len() as u64) });
        offset += piece.len() as u64;
    }
}

/// Whether `length` bytes at `source` can be given to `alias`.
pub fn can_alias(source: u64, length: u64) -> bool {
    let inside =
        |pager: &mut Pager| source >= pager.view && source + length <= pager.view + pager.code.id.length;
    (source | length).is_multiple_of(PAGE) && with(inside) == Some(true)
}

/// Makes `target` a private, writable copy of the code at `source`.
///
/// # Safety
/// Whatever was at `target` is lost.
pub unsafe fn alias(source: u64, target: u64, length: u64) -> Result<(), Error> {
    let make = |pager: &mut Pager| {
        let offset = source - pager.view;
        let place = pager.aliases.iter_mut().find(|alias| alias.0.is_empty());
        let is_noted = place.map(|alias| *alias = (target..target + length, offset)).is_some();
        // SAFETY: the caller's promise.
        unsafe {
            match pager.whole_code() {
                Some(buffer) => {
                    calls::map(target, length, Access::ReadWrite, (Source::Buffer, buffer, offset))
                }
                None if is_noted => calls::map_zeroes(target, length, Access::None),
                None => Err(Error::Limit),
            }
        }
    };
    with(make).unwrap_or(Err(Error::Invalid))
}

/// Wasmtime has replaced this range, so faults in it are no longer the pager's.
pub fn forget(address: u64, length: u64) {
    with(|pager| {
        let replaced = |alias: &&mut (Range<u64>, u64)| (address..address + length).contains(&alias.0.start);
        pager.aliases.iter_mut().filter(replaced).for_each(|alias| alias.0 = 0..0);
    });
}

/// Makes the page at `address` present. Returns false if it isn't the image's.
pub fn page_in(address: u64) -> bool {
    with(|pager| pager.page_in(address - address % PAGE)).is_some_and(|result| result.is_ok())
}

fn with<R>(work: impl FnOnce(&mut Pager) -> R) -> Option<R> {
    PAGER.with(|pager| pager.as_mut().map(work))
}

impl Pager {
    fn page_in(&mut self, page: u64) -> Result<(), Error> {
        let (alias, was_whole) =
            (self.aliases.iter().find(|alias| alias.0.contains(&page)), self.whole_code().is_some());
        let aliased = alias.map(|(range, offset)| offset + page - range.start);
        // With the whole code shown, a fault in it is a write.
        let viewed = page.checked_sub(self.view).filter(|&offset| offset < self.code.id.length && !was_whole);
        let (source, length) = self.locate(true, aliased.or(viewed).ok_or(Error::BadAddress)?, PAGE);
        // The cache may answer any request with all of the code.
        if !was_whole {
            self.show_whole_code()?;
        }
        if aliased.is_some() {
            // SAFETY: the page faulted, so it holds nothing yet. Its neighbours may have been written.
            return unsafe { fill(page, source, PAGE) };
        } else if self.whole_code().is_some() {
            return Ok(());
        }
        let length = length.min(4 * LEAF);
        // SAFETY: any of these pages that is present already holds the same bytes, and none is in use now.
        unsafe { fill(page, source, length).and_then(|()| calls::protect(page, length, Access::ReadExecute)) }
    }

    /// The address of checked bytes from `offset` on, and how many there are. `wanted` is a hint.
    fn locate(&mut self, code: bool, offset: u64, wanted: u64) -> (u64, u64) {
        let part = if code { &mut self.code } else { &mut self.files };
        let found = part.at_hand(offset).or_else(|| {
            let end = part.id.length.min(offset + wanted.min(64 * LEAF));
            (offset < end && part.fetch(&mut self.fetcher, offset..end)).then(|| part.at_hand(offset))?
        });
        let (address, length) =
            found.unwrap_or_else(|| self.fetcher.line.refuse(b"the cache will not send a part of the app"));
        if !self.recording {
            return (address, length);
        }
        let touched = Request::Touched { code, page: (offset / PAGE) as u32 };
        self.fetcher.line.request(Service::SHELL, session::PORT, &touched, &[]);
        let _ = self.fetcher.line.shell_answer::<()>();
        (address, length.min(PAGE - offset % PAGE))
    }

    /// While recording, every page must fault, so the code never counts as whole.
    fn whole_code(&self) -> Option<BufferId> {
        (self.code.extent.length == self.code.id.length && !self.recording).then_some(self.code.extent.buffer)
    }

    fn show_whole_code(&mut self) -> Result<(), Error> {
        let Some(buffer) = self.whole_code() else { return Ok(()) };
        // SAFETY: the view reads the same before and after.
        unsafe {
            calls::map(self.view, self.code.id.length, Access::ReadExecute, (Source::Buffer, buffer, 0))
        }
    }
}

impl Paged {
    fn new(id: PartId) -> Result<Self, Error> {
        Ok(Self { id, window: space::reserve(id.length)?, extent: Extent::default(), startup: Vec::new() })
    }

    fn at_hand(&self, offset: u64) -> Option<(u64, u64)> {
        let span = self.startup.get(self.startup.partition_point(|(range, _)| range.end <= offset)).cloned();
        let extent = (self.extent.offset..self.extent.offset + self.extent.length, self.window);
        let (range, address) =
            [Some(extent), span].into_iter().flatten().find(|(range, _)| range.contains(&offset))?;
        Some((address + offset - range.start, range.end - offset))
    }

    fn fetch_whole(&mut self, fetcher: &mut Fetcher) -> bool {
        self.fetch(fetcher, 0..self.id.length)
    }

    fn fetch(&mut self, fetcher: &mut Fetcher, range: Range<u64>) -> bool {
        let old = core::mem::take(&mut self.extent);
        if old.length > 0 {
            // SAFETY: nothing borrows from the window between calls. Unmapping ends the charge for the buffer.
            let _ = unsafe { calls::map_zeroes(self.window, old.length, Access::None) };
            calls::release(old.buffer);
        }
        // SAFETY: the window was reserved for the whole part.
        unsafe { fetcher.fetch(&self.id, range, self.window) }.map(|extent| self.extent = extent).is_some()
    }
}

/// # Safety
/// `source` must be mapped to the end of its last page, and whatever was at `target` is lost.
unsafe fn fill(target: u64, source: u64, length: u64) -> Result<(), Error> {
    // SAFETY: the caller's promise.
    unsafe {
        calls::protect(target, length, Access::ReadWrite)?;
        core::ptr::copy_nonoverlapping(source as *const u8, target as *mut u8, length as usize);
    }
    Ok(())
}

/// # Safety
/// The range must stay readable, and unchanged, while the result is in use.
unsafe fn bytes_at(address: u64, length: u64) -> &'static [u8] {
    // SAFETY: the caller's promise.
    unsafe { core::slice::from_raw_parts(address as *const u8, length as usize) }
}
