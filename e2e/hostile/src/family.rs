//! A parent, and children that try everything. A child is a copy of this same program.

use crate::{Guest, SCRATCH, check, linux};
use core::sync::atomic::{AtomicU64, Ordering};
use pico_abi::{
    ARENA_START, Access, Address, BufferId, Call, Child, Clock, Envelope, Error, Header, KeyScope, PAGE,
    Ready, Service,
};
use pico_sys::calls;

const TRY: u64 = 0;
const GROW: u64 = 1;

/// Where the parent's argument is, and its length: a neighbour's address, then perhaps a request for the coordinator.
static ARGUMENT: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

unsafe extern "C" {
    fn _start();
}

/// Says what a child can do with no grants, and with all; then how one of two that grow is ended.
pub fn parent(guest: &Guest) {
    ARGUMENT[0].store(guest.argument.as_ptr() as u64, Ordering::Relaxed);
    ARGUMENT[1].store(guest.argument.len() as u64, Ordering::Relaxed);
    let code = own_code(guest);
    let spawn = |calls: u64| calls::spawn(&Child { code: code?, calls, memory: u64::MAX });
    let order = |calls: u64, what: u64| {
        let sent =
            spawn(calls).and_then(|child| guest.send(guest.start.address(), child, what, BufferId::NONE));
        check(sent.is_ok(), 1);
    };
    check(
        [Call::Anchor, Call::Spawn, Call::Kill].iter().all(|call| spawn(call.bit()) == Err(Error::Denied)),
        2,
    );
    calls::kill(neighbour());
    for calls in [0, Child::GRANTS] {
        order(calls, TRY);
        let last = core::iter::repeat_with(receive).find(|(_, words, _)| *words != TRY);
        check(guest.say(last.map_or(0, |(_, words, _)| words), BufferId::NONE).is_ok(), 3);
    }
    (0..2).for_each(|_| order(0, GROW));
    let notice = core::iter::repeat_with(receive).find(|(.., envelope)| envelope.is_gone());
    check(notice.is_some_and(|(.., envelope)| envelope.flags & Envelope::OUT_OF_MEMORY != 0), 4);
}

/// Says how many children it could start.
pub fn breed(guest: &Guest) {
    let code = own_code(guest);
    let spawn = || calls::spawn(&Child { code: code?, calls: 0, memory: u64::MAX });
    let count = (0..2 * Child::MAX).take_while(|_| spawn().is_ok()).count();
    check(spawn() == Err(Error::Limit) && guest.say(count as u64, BufferId::NONE).is_ok(), 1);
}

fn own_code(guest: &Guest) -> Result<BufferId, Error> {
    let distance = (_start as *const () as u64 - ARENA_START - 5).to_le_bytes();
    // SAFETY: the boot block is writable, and its head isn't read again. It now begins with a jump.
    unsafe {
        (ARENA_START as *mut [u8; 5]).write([0xe9, distance[0], distance[1], distance[2], distance[3]]);
        calls::seal(core::slice::from_raw_parts(ARENA_START as *const u8, guest.start.boot_length))
    }
}

pub fn child(guest: &Guest) -> ! {
    let ((parent, what, _), own) = (receive(), guest.start.address());
    if what == GROW {
        // Each is within the limit, and the two together are not.
        // SAFETY: nothing is there.
        let _ = unsafe { calls::map_zeroes(SCRATCH, 20 << 20, Access::ReadWrite) };
        for page in (SCRATCH..SCRATCH + (20 << 20)).step_by(PAGE as usize).cycle() {
            // SAFETY: it was just mapped.
            unsafe { (page as *mut u8).write_volatile(1) };
        }
    }
    let reaches = |to: Address| guest.send(own, to, 0, BufferId::NONE).is_ok();
    let works = [
        true,
        calls::try_clock(Clock::Wall).is_ok(),
        calls::random().is_ok(),
        calls::app_key(KeyScope::App).is_ok(),
        calls::attest(&[0; 64]).is_ok(),
        reaches(Service::UPLINK.address()),
        reaches(Service::SHELL.address()),
        reaches(Service::CACHE.address()),
        calls::anchor(None) != Err(Error::Denied),
        calls::spawn(&Child { code: BufferId::NONE, calls: 0, memory: 0 }) != Err(Error::Denied),
        // The reply that this takes for its own is the forged request's.
        forge() && guest.send(own, parent, TRY, BufferId::NONE).is_ok(),
    ];
    let _ = guest.send(
        own,
        parent,
        works.iter().rfold(0, |bits, &works| bits << 1 | u64::from(works)),
        BufferId::NONE,
    );
    loop {
        calls::wait(0, Ready::FOREVER);
    }
}

/// Writes to the coordinator as the monitor would, past the monitor's own check.
fn forge() -> bool {
    let [address, length] = [0, 1].map(|index| ARGUMENT[index].load(Ordering::Relaxed));
    let piece = [address + 16, length - 16];
    // SAFETY: `writev` only reads. On the inbox, it merely fails.
    length > 16
        && (3..16).any(|descriptor| unsafe { linux(20, [descriptor, piece.as_ptr() as u64, 1, 0, 0, 0]) } > 0)
}

fn neighbour() -> Address {
    // SAFETY: the argument starts with an address.
    unsafe { (ARGUMENT[0].load(Ordering::Relaxed) as *const Address).read() }
}

fn receive() -> (Address, u64, Envelope) {
    let mut packet = [0; 48];
    calls::wait(Ready::PACKET, Ready::FOREVER);
    let (length, envelope) = calls::receive(&mut packet).unwrap_or_default();
    let source = Header::parse(&packet[..length]).map(|(header, _)| header.source).unwrap_or_default();
    (source, packet.last_chunk().map_or(0, |words| u64::from_le_bytes(*words)), envelope)
}
