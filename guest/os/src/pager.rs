//! Brings in the image's code and files as they are used.
//!
//! It keeps no record of which pages are present: a fault means that one isn't. It allocates nothing after
//! `start`, and touches no page that could fault, so it can run in the middle of anything else.

use crate::local::Local;
use crate::memory;
use alloc::vec::Vec;
use core::ops::Range;
use pico_abi::{Access, BufferId, Error, PAGE, Service, Source};
use pico_image::{Cpu, Manifest, PartId, Role, proof::LEAF};
use pico_services::session::{self, Request};
use pico_sys::{Extent, Fetcher, Line, calls};

/// The most ranges of the app's memory that start as copies of the code.
const MAX_ALIASES: usize = 8;
/// The most that one read asks the cache for.
const MAX_FETCH: u64 = 64 * LEAF;
/// The most code that one fault makes present.
const MAX_FILL: u64 = 4 * LEAF;

static PAGER: Local<Option<Pager>> = Local::new(None);

struct Pager {
    fetcher: Fetcher,
    /// Whether each page's first use is reported to the shell.
    is_recording: bool,
    parts: Parts,
    /// Where the program sees the code.
    view: u64,
    aliases: [Alias; MAX_ALIASES],
}

struct Parts {
    code: Part,
    files: Part,
    listing: Part,
    /// The runtime itself, which is fetched only for another container to map.
    runtime: Part,
}

/// The parts that are fetched piece by piece.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Paged {
    Code,
    Files,
}

struct Part {
    id: PartId,
    /// Where the last extent from the cache is mapped.
    window: u64,
    extent: Extent,
    /// A long extent from the part's start, which stays mapped when other ranges are fetched.
    lasting: Option<(BufferId, Mapped)>,
    /// What the startup set has of this part, in order.
    startup: Vec<Mapped>,
}

/// Checked bytes of a part, and where they are mapped.
#[derive(Clone)]
struct Mapped {
    offsets: Range<u64>,
    address: u64,
}

/// A private, writable copy of a piece of the code. An empty one is a spare slot.
#[derive(Clone, Default)]
pub(crate) struct Alias {
    pub addresses: Range<u64>,
    /// Where in the code the piece begins.
    pub offset: u64,
}

/// What the program sees of its image. Pages of the code may be absent until they are touched.
pub(crate) struct Image {
    pub code: &'static [u8],
    pub listing: &'static [u8],
}

/// All of the code, in one buffer.
#[derive(Clone)]
pub struct Code {
    pub buffer: BufferId,
    pub(crate) length: u64,
    /// Where the program sees it.
    pub(crate) view: u64,
    pub(crate) aliases: [Alias; MAX_ALIASES],
}

pub(crate) fn start(line: Line, manifest: &Manifest, cpu: Cpu, is_recording: bool) -> Result<Image, Error> {
    let mut fetcher = Fetcher::new(line, &manifest.head);
    let part = |role: Role| Part::new(manifest.part(role).map_or(unnamed(0), |part| part.id));
    let mut code = part(Role::Code(cpu))?;
    let mut files = part(Role::Files)?;
    let mut listing = part(Role::Listing)?;
    let mut startup = part(Role::Startup(cpu))?;
    if listing.id.length > 0 && !listing.fetch_whole(&mut fetcher) {
        return Err(Error::NoBuffer);
    }
    // The cache withholds the startup set once it has everything.
    let has_startup = !is_recording && startup.id.length > 0 && startup.fetch_whole(&mut fetcher);
    if has_startup && let Some(set) = manifest.part(Role::Startup(cpu)) {
        let mut address = startup.window;
        for span in &set.spans {
            let offset = u64::from(span.first_page) * PAGE;
            let length = u64::from(span.pages) * PAGE;
            let owner = if span.code { &mut code } else { &mut files };
            owner.startup.push(Mapped { offsets: offset..offset + length, address });
            address += length;
        }
    } else if code.id.length > 0 && !code.fetch_whole(&mut fetcher) {
        return Err(Error::NoBuffer);
    }
    let runtime = Part::new(manifest.head.runtime)?;
    install(fetcher, is_recording, Parts { code, files, listing, runtime })
}

/// Maps the code of a child, which is handed all of it and has no files.
pub fn start_in_child(line: Line, buffer: BufferId, length: u64) -> Result<&'static [u8], Error> {
    let code = Part { extent: Extent { buffer, offset: 0, length }, ..Part::new(unnamed(length))? };
    let empty = || Part::new(unnamed(0));
    let parts = Parts { code, files: empty()?, listing: empty()?, runtime: empty()? };
    Ok(install(Fetcher::idle(line), false, parts)?.code)
}

fn install(fetcher: Fetcher, is_recording: bool, parts: Parts) -> Result<Image, Error> {
    let view = memory::reserve_aligned(parts.code.id.length)?;
    // SAFETY: the view reads as the code for ever, by way of `page_in`.
    let code = unsafe { bytes_at(view, parts.code.id.length) };
    // SAFETY: the listing's window only ever holds the whole listing.
    let listing = unsafe { bytes_at(parts.listing.window, parts.listing.id.length) };
    let mut pager = Pager { fetcher, is_recording, parts, view, aliases: Default::default() };
    pager.map_whole_code()?;
    PAGER.set(pager);
    Ok(Image { code, listing })
}

/// Returns the code, after fetching the rest of it if need be.
pub fn code() -> Option<Code> {
    with(|pager| {
        if !pager.parts.code.is_whole() {
            if !pager.parts.code.fetch_whole(&mut pager.fetcher) {
                return None;
            }
            pager.map_whole_code().ok()?;
        }
        let Extent { buffer, length, .. } = pager.parts.code.extent;
        Some(Code { buffer, length, view: pager.view, aliases: pager.aliases.clone() })
    })?
}

/// Returns the runtime's own part, after fetching it if need be.
pub fn runtime() -> Option<Extent> {
    with(|pager| {
        let runtime = &mut pager.parts.runtime;
        let is_held = runtime.extent.length > 0 || runtime.fetch_whole(&mut pager.fetcher);
        is_held.then_some(runtime.extent)
    })?
}

/// Maps the image again, since a new container holds none of its buffers. Returns whether it could.
pub(crate) fn on_resume() -> bool {
    let has_listing = with(|pager| {
        let Parts { code, files, listing, runtime } = &mut pager.parts;
        for part in [code, files, &mut *listing, runtime] {
            part.extent = Extent::default();
            if let Some((_, mapped)) = part.lasting.take() {
                // SAFETY: nothing is mapped there in this container.
                unsafe { memory::discard(mapped.address, part.id.length) };
            }
            part.startup.clear();
        }
        pager.fetcher.started = false;
        listing.id.length == 0 || listing.fetch_whole(&mut pager.fetcher)
    });
    if has_listing != Some(true) || code().is_none() {
        return false;
    }
    on_app_start();
    true
}

/// From now on, a part that can't be fetched is waited for, so that the app loses no work.
pub(crate) fn on_app_start() {
    with(|pager| pager.fetcher.started = true);
}

/// Fills `out` from the files part.
pub fn read_files(mut offset: u64, mut out: &mut [u8]) {
    while !out.is_empty() {
        let Some(source) = with(|pager| pager.locate(Paged::Files, offset, out.len() as u64)) else { return };
        let length = out.len().min((source.end - source.start) as usize);
        let (piece, rest) = out.split_at_mut(length);
        // SAFETY: the range is mapped. Writing to `piece` may page in code, which has a window of its own.
        piece.copy_from_slice(unsafe { bytes_at(source.start, length as u64) });
        offset += length as u64;
        out = rest;
    }
}

/// Has the cache bring a range of the files part to the disk. Returns false if that would mean waiting for the network
/// to come back.
pub(crate) fn try_to_fetch_files(offsets: Range<u64>) -> bool {
    let fetch = |pager: &mut Pager| {
        let files = &mut pager.parts.files;
        let mut offset = offsets.start;
        pager.fetcher.gives_up = true;
        while offset < offsets.end {
            if files.find(offset).is_none() {
                files.fetch(&mut pager.fetcher, offset..offsets.end.min(offset + MAX_FETCH));
            }
            let Some(found) = files.find(offset) else { break };
            offset += found.end - found.start;
        }
        pager.fetcher.gives_up = false;
        offset >= offsets.end
    };
    with(fetch) == Some(true)
}

/// Returns a buffer that has the files part from its start to `end`, if the cache has sent one.
pub fn files_up_to(end: u64) -> Option<BufferId> {
    with(|pager| {
        let (buffer, mapped) = pager.parts.files.lasting.as_ref()?;
        (end <= mapped.offsets.end && !pager.is_recording).then_some(*buffer)
    })?
}

/// Fetches the files part at `offset` if need be, and returns how many bytes from there on need no more fetching.
pub fn fetch_files(offset: u64) -> u64 {
    let found = with(|pager| pager.locate(Paged::Files, offset, PAGE));
    found.map_or(0, |addresses| addresses.end - addresses.start)
}

/// Whether the `length` bytes at `source` are whole pages of the code, which can be mapped instead of copied.
pub fn can_alias(source: u64, length: u64) -> bool {
    let is_in_code = |pager: &mut Pager| {
        source >= pager.view && source + length <= pager.view + pager.parts.code.id.length
    };
    (source | length).is_multiple_of(PAGE) && with(is_in_code) == Some(true)
}

/// Makes `target` a private, writable copy of the code at `source`.
///
/// # Safety
/// Whatever was at `target` is lost.
pub(crate) unsafe fn alias(source: u64, target: u64, length: u64) -> Result<(), Error> {
    let make = |pager: &mut Pager| {
        let offset = source - pager.view;
        let spare = pager.aliases.iter_mut().find(|alias| alias.addresses.is_empty());
        let is_tracked = spare.is_some();
        if let Some(slot) = spare {
            *slot = Alias { addresses: target..target + length, offset };
        }
        match pager.whole_code() {
            // SAFETY: the caller gives up what was at `target`.
            Some(code) => unsafe {
                calls::map(target, length, Access::ReadWrite, (Source::Buffer, code, offset))
            },
            // SAFETY: the caller gives up what was at `target`, and `page_in` fills each page as it is touched.
            None if is_tracked => unsafe { calls::map_zeroes(target, length, Access::None) },
            None => Err(Error::Limit),
        }
    };
    with(make).unwrap_or(Err(Error::Invalid))
}

/// Drops the aliases in a range that has been replaced.
pub(crate) fn forget(replaced: &Range<u64>) {
    with(|pager| {
        for alias in &mut pager.aliases {
            if replaced.contains(&alias.addresses.start) {
                alias.addresses = 0..0;
            }
        }
    });
}

/// Makes the page at `address` present. Returns false if it isn't the image's.
pub(crate) fn page_in(address: u64) -> bool {
    let page = address - address % PAGE;
    with(|pager| pager.page_in(page)) == Some(Ok(()))
}

fn with<R>(work: impl FnOnce(&mut Pager) -> R) -> Option<R> {
    PAGER.with(|pager| pager.as_mut().map(work))
}

impl Pager {
    fn page_in(&mut self, page: u64) -> Result<(), Error> {
        let was_whole = self.whole_code().is_some();
        let aliased = self.aliases.iter().find_map(|alias| alias.offset_of(page));
        let view = self.view..self.view + self.parts.code.id.length;
        let offset = match aliased {
            Some(offset) => offset,
            // With the whole code mapped, a fault in the view is a write.
            None if view.contains(&page) && !was_whole => page - self.view,
            None => return Err(Error::BadAddress),
        };
        let source = self.locate(Paged::Code, offset, PAGE);
        // The cache may answer any request with all of the code.
        if !was_whole {
            self.map_whole_code()?;
        }
        if aliased.is_some() {
            // SAFETY: the page faulted, so it holds nothing yet. Its neighbours may have been written.
            return unsafe { fill(page, source.start, PAGE) };
        }
        if self.whole_code().is_some() {
            return Ok(());
        }
        let length = (source.end - source.start).min(MAX_FILL);
        // SAFETY: any of these pages that is present already holds the same bytes, and none is in use now.
        unsafe {
            fill(page, source.start, length)?;
            calls::protect(page, length, Access::ReadExecute)
        }
    }

    /// Returns the addresses of checked bytes from `offset` on, at least one. `wanted` is a hint of how many.
    fn locate(&mut self, paged: Paged, offset: u64, wanted: u64) -> Range<u64> {
        let part = match paged {
            Paged::Code => &mut self.parts.code,
            Paged::Files => &mut self.parts.files,
        };
        let mut found = part.find(offset);
        if found.is_none() {
            let end = part.id.length.min(offset + wanted.min(MAX_FETCH));
            if offset < end && part.fetch(&mut self.fetcher, offset..end) {
                if paged == Paged::Files {
                    part.keep_if_lasting();
                }
                found = part.find(offset);
            }
        }
        let line = &mut self.fetcher.line;
        let Some(found) = found else { line.refuse(b"the cache will not send a part of the app") };
        if !self.is_recording {
            return found;
        }
        let touched = Request::Touched { code: paged == Paged::Code, page: (offset / PAGE) as u32 };
        line.request(Service::SHELL, session::PORT, &touched, &[]);
        if line.shell_answer::<()>().is_err() {
            log::warn!("the shell did not record the use of a page");
        }
        let rest_of_page = PAGE - offset % PAGE;
        found.start..found.end.min(found.start + rest_of_page)
    }

    /// While recording, every page must fault, so the code never counts as whole.
    fn whole_code(&self) -> Option<BufferId> {
        let code = &self.parts.code;
        (code.is_whole() && code.id.length > 0 && !self.is_recording).then_some(code.extent.buffer)
    }

    /// Maps all of the code at its view, if all of it is here.
    fn map_whole_code(&mut self) -> Result<(), Error> {
        let Some(buffer) = self.whole_code() else { return Ok(()) };
        let length = self.parts.code.id.length;
        // SAFETY: the view reads the same before and after.
        unsafe { calls::map(self.view, length, Access::ReadExecute, (Source::Buffer, buffer, 0)) }
    }
}

impl Part {
    fn new(id: PartId) -> Result<Self, Error> {
        Ok(Self {
            id,
            window: memory::reserve_aligned(id.length)?,
            extent: Extent::default(),
            lasting: None,
            startup: Vec::new(),
        })
    }

    fn is_whole(&self) -> bool {
        self.extent.length == self.id.length
    }

    /// Returns the addresses of the bytes from `offset` on that need no fetching.
    fn find(&self, offset: u64) -> Option<Range<u64>> {
        let offsets = self.extent.offset..self.extent.offset + self.extent.length;
        let in_window = Mapped { offsets, address: self.window }.addresses_from(offset);
        let in_lasting = || self.lasting.as_ref()?.1.addresses_from(offset);
        in_window.or_else(in_lasting).or_else(|| {
            let index = self.startup.partition_point(|mapped| mapped.offsets.end <= offset);
            self.startup.get(index)?.addresses_from(offset)
        })
    }

    /// Moves on to a new window, if the cache has sent more from the part's start than any read asks for.
    fn keep_if_lasting(&mut self) {
        let is_lasting = self.is_whole() || self.extent.offset == 0 && self.extent.length > MAX_FETCH + LEAF;
        if is_lasting
            && self.lasting.is_none()
            && let Ok(window) = memory::reserve_aligned(self.id.length)
        {
            let extent = core::mem::take(&mut self.extent);
            let address = core::mem::replace(&mut self.window, window);
            self.lasting = Some((extent.buffer, Mapped { offsets: 0..extent.length, address }));
        }
    }

    fn fetch_whole(&mut self, fetcher: &mut Fetcher) -> bool {
        self.fetch(fetcher, 0..self.id.length)
    }

    /// Replaces what is in the window. Returns false if the cache advises doing without.
    fn fetch(&mut self, fetcher: &mut Fetcher, range: Range<u64>) -> bool {
        let old = core::mem::take(&mut self.extent);
        if old.length > 0 {
            // SAFETY: nothing borrows from the window between calls. Unmapping ends the charge for the buffer.
            if let Err(error) = unsafe { calls::map_zeroes(self.window, old.length, Access::None) } {
                log::warn!("a used piece of the image stays mapped: {error}");
            }
            calls::release(old.buffer);
        }
        // SAFETY: the window was reserved for the whole part.
        let Some(extent) = (unsafe { fetcher.fetch(&self.id, range, self.window) }) else { return false };
        self.extent = extent;
        true
    }
}

impl Mapped {
    fn addresses_from(&self, offset: u64) -> Option<Range<u64>> {
        let address_of = |offset: u64| self.address + offset - self.offsets.start;
        self.offsets.contains(&offset).then(|| address_of(offset)..address_of(self.offsets.end))
    }
}

impl Alias {
    /// Returns where in the code the byte at `address` came from, if it is in this alias.
    pub fn offset_of(&self, address: u64) -> Option<u64> {
        self.addresses.contains(&address).then(|| self.offset + address - self.addresses.start)
    }
}

/// The id of a part that is never asked of the cache.
fn unnamed(length: u64) -> PartId {
    PartId { hash: [0; 32], length }
}

/// # Safety
/// `source` must be mapped to the end of its last page, and whatever was at `target` is lost.
unsafe fn fill(target: u64, source: u64, length: u64) -> Result<(), Error> {
    // SAFETY: the caller gives up the target, which is made writable before the copy, and vouches for the source.
    unsafe {
        calls::protect(target, length, Access::ReadWrite)?;
        core::ptr::copy_nonoverlapping(source as *const u8, target as *mut u8, length as usize);
    }
    Ok(())
}

/// # Safety
/// The range must stay readable, and unchanged, while the result is in use.
unsafe fn bytes_at(address: u64, length: u64) -> &'static [u8] {
    // SAFETY: the caller vouches for the range.
    unsafe { core::slice::from_raw_parts(address as *const u8, length as usize) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_are_found_in_the_window_or_else_in_the_startup_set() {
        let part = Part {
            id: unnamed(100),
            window: 1000,
            extent: Extent { offset: 10, length: 10, ..Extent::default() },
            lasting: None,
            startup: vec![
                Mapped { offsets: 0..15, address: 2000 },
                Mapped { offsets: 50..60, address: 2015 },
            ],
        };
        assert_eq!(part.find(12), Some(1002..1010));
        assert_eq!(part.find(5), Some(2005..2015));
        assert_eq!(part.find(59), Some(2024..2025));
        assert_eq!(part.find(20), None);
        assert_eq!(part.find(60), None);
    }
}
