//! Maps an ELF program into the current task's address space.

use crate::contents::Contents;
use crate::errno::*;
use crate::fs::Node;
use crate::memory::{self, Area, Backing, MappedFile, Placement, Usage, access_of, user};
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::ops::Range;
use elf::abi::{EI_NIDENT, EM_X86_64, ET_DYN, ET_EXEC, PF_R, PF_W, PF_X, PT_INTERP, PT_LOAD};
use elf::endian::LittleEndian;
use elf::file::{Class, FileHeader};
use elf::segment::{ProgramHeader, SegmentTable};
use linux_raw_sys::general::{PATH_MAX, PROT_EXEC, PROT_READ, PROT_WRITE};
use pico_abi::{LOW_RANGE, PAGE};

pub const SEGMENT_HEADER_SIZE: u64 = 56;
const MAX_SEGMENTS: u16 = 1024;
/// A segment's end lies below this, so that no sum of its fields overflows.
const MAX_ADDRESS: u64 = 1 << 47;
const MAX_ALIGNMENT: u64 = 2 << 20;

/// A program that has been checked, and has yet to be mapped.
pub struct Elf {
    file: Rc<MappedFile>,
    header: FileHeader<LittleEndian>,
    segments: Vec<ProgramHeader>,
    /// The pages that its segments span, at the addresses that it was linked for.
    span: Range<u64>,
    /// The path of its dynamic linker.
    pub interpreter: Option<Vec<u8>>,
}

pub struct Loaded {
    /// What is added to each address in the file.
    pub bias: u64,
    pub entry: u64,
    pub segment_headers: u64,
    pub segment_count: u64,
    pub end: u64,
}

fn read_exactly(contents: &dyn Contents, offset: u64, length: u64) -> Result<Vec<u8>> {
    let mut bytes = alloc::vec![0; length as usize];
    require(contents.read_at(offset, &mut bytes)? == bytes.len(), ENOEXEC)?;
    Ok(bytes)
}

fn page_of(address: u64) -> u64 {
    address - address % PAGE
}

impl Elf {
    /// `head` is the file's first bytes.
    pub fn parse(node: &Node, contents: Rc<dyn Contents>, head: &[u8]) -> Result<Self> {
        let (ident, tail) = head.split_at_checked(EI_NIDENT).ok_or(ENOEXEC)?;
        let header = elf::file::parse_ident::<LittleEndian>(ident)
            .and_then(|ident| FileHeader::parse_tail(ident, tail))
            .map_err(|_| ENOEXEC)?;
        require(header.class == Class::ELF64 && header.e_machine == EM_X86_64, ENOEXEC)?;
        require(matches!(header.e_type, ET_EXEC | ET_DYN), ENOEXEC)?;
        require(
            u64::from(header.e_phentsize) == SEGMENT_HEADER_SIZE && header.e_phnum <= MAX_SEGMENTS,
            ENOEXEC,
        )?;
        let table =
            read_exactly(&*contents, header.e_phoff, u64::from(header.e_phnum) * SEGMENT_HEADER_SIZE)?;
        let all = SegmentTable::new(LittleEndian, Class::ELF64, &table);

        let mut interpreter = None;
        if let Some(segment) = all.iter().find(|segment| segment.p_type == PT_INTERP) {
            require(segment.p_filesz <= PATH_MAX.into(), ENOEXEC)?;
            let mut path = read_exactly(&*contents, segment.p_offset, segment.p_filesz)?;
            require(path.pop() == Some(0), ENOEXEC)?;
            interpreter = Some(path);
        }
        let segments: Vec<ProgramHeader> =
            all.iter().filter(|segment| segment.p_type == PT_LOAD && segment.p_memsz > 0).collect();
        let is_sound = |segment: &ProgramHeader| {
            segment.p_vaddr.saturating_add(segment.p_memsz) < MAX_ADDRESS
                && segment.p_offset < MAX_ADDRESS
                && segment.p_filesz <= segment.p_memsz
                && segment.p_vaddr % PAGE == segment.p_offset % PAGE
        };
        require(segments.iter().all(is_sound), ENOEXEC)?;
        let start = segments.iter().map(|segment| page_of(segment.p_vaddr)).min().ok_or(ENOEXEC)?;
        let end = segments.iter().map(|segment| segment.p_vaddr + segment.p_memsz).max().ok_or(ENOEXEC)?;
        require(header.e_type == ET_DYN || LOW_RANGE.start <= start && end <= LOW_RANGE.end, ENOMEM)?;
        let attributes = node.attributes()?;
        let file = Rc::new(MappedFile {
            contents,
            size: attributes.size,
            path: node.path(),
            inode: attributes.number,
        });
        Ok(Self { file, header, segments, span: start..end.next_multiple_of(PAGE), interpreter })
    }

    pub fn load(&self) -> Result<Loaded> {
        let is_movable = self.header.e_type == ET_DYN;
        let bias = if is_movable { self.find_room()?.wrapping_sub(self.span.start) } else { 0 };
        for segment in &self.segments {
            self.load_segment(segment, segment.p_vaddr.wrapping_add(bias))?;
        }
        if is_movable {
            let span = self.span.start.wrapping_add(bias)..self.span.end.wrapping_add(bias);
            memory::with(|memory| memory.reserve_gaps(span))?;
        }
        let offset = self.header.e_phoff;
        let has_headers = |segment: &&ProgramHeader| {
            (segment.p_offset..segment.p_offset + segment.p_filesz).contains(&offset)
        };
        let headers = self
            .segments
            .iter()
            .find(has_headers)
            .map_or(0, |segment| segment.p_vaddr + offset - segment.p_offset);
        Ok(Loaded {
            bias,
            entry: crate::cpu::canonical(self.header.e_entry.wrapping_add(bias)).ok_or(ENOEXEC)?,
            segment_headers: headers.wrapping_add(bias),
            segment_count: self.header.e_phnum.into(),
            end: self.span.end.wrapping_add(bias),
        })
    }

    fn find_room(&self) -> Result<u64> {
        let wanted =
            self.segments.iter().map(|segment| segment.p_align).filter(|align| align.is_power_of_two());
        let alignment = wanted.max().unwrap_or(PAGE).clamp(PAGE, MAX_ALIGNMENT);
        let size = self.span.end - self.span.start;
        memory::with(|memory| memory.find_room(size, Placement::Aligned(alignment)))
    }

    fn load_segment(&self, segment: &ProgramHeader, address: u64) -> Result {
        let flags = [(PF_R, PROT_READ), (PF_W, PROT_WRITE), (PF_X, PROT_EXEC)];
        let protection =
            flags.iter().filter(|(flag, _)| segment.p_flags & flag != 0).map(|(_, bit)| bit).sum();
        let access = access_of(protection);
        let file_end = address + segment.p_filesz;
        let mut zeroes_start = page_of(address);
        if segment.p_filesz > 0 {
            zeroes_start = file_end.next_multiple_of(PAGE);
            let backing =
                Backing::File { file: self.file.clone(), shift: segment.p_offset.wrapping_sub(address) };
            memory::with(|memory| memory.map(page_of(address)..zeroes_start, Area::new(access, backing)))?;
            if segment.p_memsz > segment.p_filesz && access.writes() {
                user::with_bytes_mut(file_end, (zeroes_start - file_end) as usize, |rest| {
                    rest.fill(0);
                    Ok(())
                })?;
            }
        }
        let zeroes = zeroes_start..(address + segment.p_memsz).next_multiple_of(PAGE);
        if zeroes.is_empty() {
            return Ok(());
        }
        memory::with(|memory| memory.map(zeroes, Area::new(access, Backing::Zeroes(Usage::Sparse))))
    }
}
