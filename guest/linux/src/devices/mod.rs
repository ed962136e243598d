//! The kinds of file that exist only in the runtime, and `/dev`.

pub mod console;
pub mod counters;
pub mod epoll;
mod line_discipline;
pub mod pipe;
pub mod process_file;
mod pty;
pub mod system_v;
pub mod terminal;

use crate::errno::*;
use crate::fs::{self, File, Inode, OpenFile};
use crate::process::table;
use crate::random;
use crate::repeatable::{self, SEED_LENGTH, Seed};
use crate::startup;
use alloc::rc::Rc;
use linux_raw_sys::general::{S_IFCHR, S_IFDIR};

/// The devices that hold nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Simple {
    Null,
    Zero,
    Full,
    Random,
}

impl File for Simple {
    fn read(&self, _: &OpenFile, out: &mut [u8]) -> Result<usize> {
        match self {
            Self::Null => return Ok(0),
            Self::Zero | Self::Full => out.fill(0),
            Self::Random => read_random(out)?,
        }
        Ok(out.len())
    }

    fn write(&self, _: &OpenFile, bytes: &[u8]) -> Result<usize> {
        if *self == Self::Full { Err(ENOSPC) } else { Ok(bytes.len()) }
    }
}

fn read_random(out: &mut [u8]) -> Result {
    if out.len() > SEED_LENGTH {
        repeatable::before_unrepeatable()?;
    }
    random::fill(out);
    if repeatable::is_under_way()
        && let Ok(bytes) = out.try_into()
    {
        let is_glibs = startup::is_glibs_seed(out.as_ptr() as u64);
        repeatable::note_seed(Seed { pid: table::current().process.pid, bytes, is_glibs });
    }
    Ok(())
}

/// Makes a character device's inode, with Linux's numbers for it.
fn character_device(
    major: u64,
    minor: u64,
    open: impl Fn(u32) -> Result<Rc<dyn File>> + 'static,
) -> Rc<Inode> {
    let number = major << 8 | minor & 0xff | (minor & !0xff) << 12;
    Inode::device(S_IFCHR | 0o666, number, Rc::new(open))
}

pub fn mount() -> Result {
    let dev = fs::pin_in(&fs::lookup::root()?, b"dev", Inode::local(S_IFDIR | 0o755));
    let simple = [
        ("null", 3, Simple::Null),
        ("zero", 5, Simple::Zero),
        ("full", 7, Simple::Full),
        ("random", 8, Simple::Random),
        ("urandom", 9, Simple::Random),
    ];
    for (name, minor, device) in simple {
        fs::pin_in(&dev, name.as_bytes(), character_device(1, minor, move |_| Ok(Rc::new(device))));
    }
    fs::pin_in(&dev, b"tty", character_device(5, 0, |_| terminal::open_controlling()));
    fs::pin_in(&dev, b"ptmx", character_device(5, 2, |_| pty::open_master()));
    fs::pinned_folder(b"/dev/pts")?;
    for (name, target) in [("fd", ""), ("stdin", "/0"), ("stdout", "/1"), ("stderr", "/2")] {
        fs::pin_in(&dev, name.as_bytes(), Inode::link(alloc::format!("/proc/self/fd{target}").as_bytes()));
    }
    fs::mount_at(b"/dev/shm", fs::memory_mount(0o1777)?)
}

/// Joins the bits whose conditions hold.
pub fn bits<const N: usize>(cases: [(bool, u32); N]) -> u32 {
    cases.into_iter().filter(|(holds, _)| *holds).fold(0, |all, (_, bits)| all | bits)
}
