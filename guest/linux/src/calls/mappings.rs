//! `mmap` and its kin, and System V's shared memory.

use crate::devices::{Simple, system_v};
use crate::errno::*;
use crate::fs::{OpenFile, Regular, USER};
use crate::memory::{
    self, Area, Backing, MappedFile, OnFork, Placement, SharedMemory, Usage, access_of, user,
};
use crate::process;
use alloc::rc::Rc;
use core::ops::Range;
use linux_raw_sys::general::*;
use pico_abi::{Access, PAGE};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

const MAX_ADDRESS: u64 = 1 << 47;
const IPC_CREAT: u32 = 0o1000;
const IPC_EXCL: u32 = 0o2000;
const IPC_RMID: u32 = 0;
const IPC_SET: u32 = 1;
const IPC_STAT: u32 = 2;
const SHM_LOCK: u32 = 11;
const SHM_UNLOCK: u32 = 12;
const SHM_RDONLY: u32 = 0o10000;
const SHM_RND: u32 = 0o20000;
const SHM_REMAP: u32 = 0o40000;
const SHM_DEST: u32 = 0o1000;

/// Linux's `shmid64_ds`.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct SegmentStatus {
    key: i32,
    /// The user and the group of its owner, and those of its creator.
    ids: [u32; 4],
    mode: u32,
    unused: [u64; 3],
    size: u64,
    times: [u64; 3],
    creator: i32,
    last_user: i32,
    attachments: u64,
    reserved: [u64; 2],
}

fn whole_pages(length: u64) -> Result<u64> {
    length.checked_next_multiple_of(PAGE).filter(|&size| size <= MAX_ADDRESS).ok_or(ENOMEM)
}

fn pages(address: u64, length: u64) -> Result<Range<u64>> {
    require(address.is_multiple_of(PAGE), EINVAL)?;
    Ok(address..address.checked_add(whole_pages(length)?).ok_or(ENOMEM)?)
}

pub fn mmap(hint: u64, length: u64, protection: u32, flags: u32, fd: i32, offset: u64) -> Result<u64> {
    let open = (flags & MAP_ANONYMOUS == 0).then(|| process::file(fd)).transpose()?;
    require(length > 0 && offset.is_multiple_of(PAGE), EINVAL)?;
    let is_shared = match flags & MAP_TYPE {
        MAP_PRIVATE => false,
        MAP_SHARED | MAP_SHARED_VALIDATE => true,
        _ => return Err(EINVAL),
    };
    require(flags & MAP_HUGETLB == 0, ENOMEM)?;
    let size = whole_pages(length)?;
    require(size <= process::this().limit(RLIMIT_AS), ENOMEM)?;
    let access = access_of(protection);
    let backing = match open.filter(|open| open.kind() != Some(&Simple::Zero)) {
        Some(open) => {
            require(offset.checked_add(size).is_some_and(|end| end <= i64::MAX as u64), EOVERFLOW)?;
            backing_of_file(&open, offset, access, is_shared)?
        }
        None if is_shared => {
            Backing::Shared { object: SharedMemory::anonymous(size), shift: 0, may_write: true }
        }
        None if flags & (MAP_STACK | MAP_NORESERVE | MAP_GROWSDOWN) != 0 || !access.writes() => {
            Backing::Zeroes(Usage::Sparse)
        }
        None => Backing::Zeroes(Usage::Dense),
    };
    place(hint, size, flags, Area::new(access, backing))
}

/// Maps an area that has been described as if it lay at address 0.
fn place(hint: u64, size: u64, flags: u32, area: Area) -> Result<u64> {
    memory::with(|memory| {
        let start = match flags {
            _ if flags & (MAP_FIXED | MAP_FIXED_NOREPLACE) != 0 => hint,
            _ if flags & MAP_32BIT != 0 => memory.find_room(size, Placement::Low)?,
            _ => memory.find_room(size, Placement::Near(hint - hint % PAGE))?,
        };
        let range = pages(start, size)?;
        require(flags & MAP_FIXED_NOREPLACE == 0 || !memory.has_any(range.clone()), EEXIST)?;
        memory.map(range, area.moved(start))?;
        Ok(start)
    })
}

fn backing_of_file(open: &OpenFile, offset: u64, access: Access, is_shared: bool) -> Result<Backing> {
    require(open.can_read(), EACCES)?;
    let regular = open.kind::<Regular>().filter(|_| open.node.mount.kind != "proc").ok_or(ENODEV)?;
    let inode = &open.node.inode;
    let is_sealed = inode.is_sealed(F_SEAL_WRITE | F_SEAL_FUTURE_WRITE);
    if is_shared && access.writes() {
        require(open.can_write(), EACCES)?;
        require(!is_sealed, EPERM)?;
    }
    let is_constant = open.node.mount.is_read_only && open.node.mount.caching == crate::fs::Caching::Always;
    if is_shared && !is_constant {
        let object = regular.shared_memory(inode);
        let may_write = open.can_write() && !is_sealed;
        if may_write {
            object.allow_writing(regular.contents.clone());
        }
        return Ok(Backing::Shared { object, shift: offset, may_write });
    }
    regular.write_back(inode)?;
    let attributes = open.attributes()?;
    let contents = regular.contents.clone();
    let path = open.node.path();
    let file = Rc::new(MappedFile { contents, size: attributes.size, path, inode: attributes.number });
    if !is_constant {
        let mut copies = inode.copies.borrow_mut();
        if copies.len() == copies.capacity() {
            copies.retain(|copy| copy.strong_count() > 0);
        }
        copies.push(Rc::downgrade(&file));
    }
    Ok(Backing::File { file, shift: offset })
}

pub fn munmap(address: u64, length: u64) -> Result {
    require(length > 0, EINVAL)?;
    let range = pages(address, length).map_err(|_| EINVAL)?;
    memory::with(|memory| memory.unmap(range));
    Ok(())
}

pub fn mprotect(address: u64, length: u64, protection: u32) -> Result {
    require(protection & !(PROT_READ | PROT_WRITE | PROT_EXEC | PROT_SEM | PROT_GROWSDOWN) == 0, EINVAL)?;
    let range = pages(address, length)?;
    memory::with(|memory| memory.protect(range, access_of(protection)))
}

pub fn mremap(address: u64, old_length: u64, new_length: u64, flags: u32, target: u64) -> Result<u64> {
    let may_move = flags & MREMAP_MAYMOVE != 0;
    require(
        new_length > 0 && flags & !(MREMAP_MAYMOVE | MREMAP_FIXED) == 0 && (may_move || flags == 0),
        EINVAL,
    )?;
    let old = pages(address, old_length).map_err(|_| EINVAL)?;
    let size = whole_pages(new_length)?;
    let is_fixed = flags & MREMAP_FIXED != 0;
    memory::with(|memory| {
        let areas = memory.areas(old.start..old.end.max(old.start + PAGE)).map_err(|_| EFAULT)?;
        require(!old.is_empty() || areas[0].1.is_shared(), EINVAL)?;
        if !is_fixed && size <= old.end - old.start {
            memory.unmap(old.start + size..old.end);
            return Ok(address);
        }
        // Zeroes that differ only in their hint count as one area.
        let is_zeroes =
            |area: &Area| matches!(area.backing, Backing::Zeroes(_)) && area.access == areas[0].1.access;
        require(areas.len() == 1 || areas.iter().all(|(_, area)| is_zeroes(area)), EFAULT)?;
        if !is_fixed && memory.grow(old.clone(), size)? {
            return Ok(address);
        }
        require(may_move, ENOMEM)?;
        let new = pages(if is_fixed { target } else { memory.find_room_to_grow(size)? }, size)?;
        require(new.end <= old.start || old.end <= new.start, EINVAL)?;
        memory.duplicate(old.clone(), new.clone())?;
        memory.unmap(old);
        Ok(new.start)
    })
}

pub fn madvise(address: u64, length: u64, advice: u32) -> Result {
    let range = pages(address, length).map_err(|_| EINVAL)?;
    memory::with(|memory| match advice {
        MADV_DONTNEED | MADV_FREE => memory.discard(range),
        MADV_DONTFORK => memory.set_on_fork(range, OnFork::LeaveOut),
        MADV_WIPEONFORK => memory.set_on_fork(range, OnFork::Wipe),
        MADV_DOFORK | MADV_KEEPONFORK => memory.set_on_fork(range, OnFork::Copy),
        // These change no contents.
        MADV_NORMAL | MADV_RANDOM | MADV_SEQUENTIAL | MADV_WILLNEED | MADV_HUGEPAGE | MADV_NOHUGEPAGE
        | MADV_DONTDUMP | MADV_DODUMP | MADV_COLD | MADV_PAGEOUT | MADV_MERGEABLE | MADV_UNMERGEABLE
        | MADV_POPULATE_READ | MADV_POPULATE_WRITE => memory.areas(range).map(drop),
        _ => Err(EINVAL),
    })
}

pub fn msync(address: u64, length: u64, flags: u32) -> Result {
    require(
        flags & !(MS_ASYNC | MS_SYNC | MS_INVALIDATE) == 0 && !flags & (MS_ASYNC | MS_SYNC) != 0,
        EINVAL,
    )?;
    let range = pages(address, length)?;
    for (_, area) in memory::with(|memory| memory.areas(range))? {
        if let Backing::Shared { object, .. } = area.backing {
            if flags & MS_SYNC != 0 { object.sync()? } else { object.write_back()? }
        }
    }
    Ok(())
}

/// Whatever is mapped counts as present: the container can't see what the host has swapped out.
pub fn mincore(address: u64, length: u64, out: u64) -> Result {
    let range = pages(address, length)?;
    let count = ((range.end - range.start) / PAGE) as usize;
    memory::with(|memory| memory.areas(range))?;
    user::write(out, &alloc::vec![1u8; count][..])
}

pub fn brk(end: u64) -> Result<u64> {
    Ok(memory::with(|memory| memory.move_heap_end(end)))
}

/// The container has no swap of its own, so there is nothing to keep pages from.
pub fn mlock(address: u64, length: u64) -> Result {
    let range = pages(address - address % PAGE, length.saturating_add(address % PAGE))?;
    memory::with(|memory| memory.areas(range)).map(drop)
}

pub fn mlockall(flags: u32) -> Result {
    require(
        flags & (MCL_CURRENT | MCL_FUTURE) != 0 && flags & !(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) == 0,
        EINVAL,
    )
}

/// There is one node of memory, with the default policy.
pub fn get_mempolicy(policy: u64, nodes: u64, _count: u64, _address: u64, flags: u32) -> Result {
    const ASKS_FOR_ALLOWED: u32 = 4;
    user::write_optional(policy, &0i32)?;
    user::write_optional(nodes, &u64::from(flags & ASKS_FOR_ALLOWED != 0))
}

/// With one CPU, every barrier has been passed already.
pub fn membarrier(command: u32, flags: u32) -> Result<u32> {
    /// The global and the private commands, with their registrations.
    const SUPPORTED: u32 = 0x7f;
    require(flags == 0 && (command == 0 || command.is_power_of_two() && command & SUPPORTED != 0), EINVAL)?;
    Ok(if command == 0 { SUPPORTED } else { 0 })
}

pub fn shmget(key: i32, size: u64, flags: u32) -> Result<i32> {
    if let Some(id) = system_v::find(key) {
        require(flags & (IPC_CREAT | IPC_EXCL) != IPC_CREAT | IPC_EXCL, EEXIST)?;
        require(system_v::with(id, |segment| segment.size)? >= size, EINVAL)?;
        return Ok(id);
    }
    require(key == system_v::PRIVATE_KEY || flags & IPC_CREAT != 0, ENOENT)?;
    require((1..=MAX_ADDRESS).contains(&size), EINVAL)?;
    system_v::create(key, size, flags & 0o777, process::this().pid)
}

pub fn shmat(id: i32, address: u64, flags: u32) -> Result<u64> {
    let size = whole_pages(system_v::with(id, |segment| segment.size)?)?;
    let may_write = flags & SHM_RDONLY == 0;
    let access = if may_write { Access::ReadWrite } else { Access::Read };
    let area = Area::new(access, Backing::Shared { object: system_v::segment(id)?, shift: 0, may_write });
    let address = if flags & SHM_RND != 0 { address - address % PAGE } else { address };
    let fixed = if flags & SHM_REMAP != 0 { MAP_FIXED } else { MAP_FIXED_NOREPLACE };
    require(address != 0 || flags & SHM_REMAP == 0, EINVAL)?;
    place(address, size, if address == 0 { 0 } else { fixed }, area)
        .map_err(|errno| if errno == EEXIST { EINVAL } else { errno })
}

pub fn shmdt(address: u64) -> Result {
    let Some((object, 0)) = memory::with(|memory| memory.shared_at(address)) else { return Err(EINVAL) };
    munmap(address, system_v::size_of(&object).ok_or(EINVAL)?)
}

pub fn shmctl(id: i32, command: u32, address: u64) -> Result {
    match command {
        IPC_RMID => system_v::remove(id),
        IPC_STAT => {
            let status = system_v::with(id, |segment| SegmentStatus {
                key: segment.key,
                ids: [USER; 4],
                mode: segment.mode | if segment.is_removed() { SHM_DEST } else { 0 },
                size: segment.size,
                creator: segment.creator,
                attachments: segment.attachments() as u64,
                ..SegmentStatus::new_zeroed()
            })?;
            user::write(address, &status)
        }
        IPC_SET => {
            let status: SegmentStatus = user::read(address)?;
            system_v::with(id, |segment| segment.mode = status.mode & 0o777)
        }
        SHM_LOCK | SHM_UNLOCK => system_v::with(id, |_| {}),
        _ => Err(EINVAL),
    }
}
