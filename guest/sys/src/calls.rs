//! The kernel's calls, as Rust functions.

use core::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use pico_abi::{
    Access, Address, Anchor, BufferId, Call, Child, Clock, Envelope, Error, Gate, KEEP_WRITABLE, KeyScope,
    MAX_RANDOM, Mapping, PAGE, Ready, Source, TRAP_SYSTEM_CALLS,
};

/// Set by `_start`, before any Rust runs.
pub(crate) static GATE: AtomicUsize = AtomicUsize::new(0);
/// What is added to the kernel's monotonic clock, so that the guest's runs on unbroken across a snapshot.
static SHIFT: AtomicU64 = AtomicU64::new(0);

/// For a guest that finds itself in another container. `then` is what its monotonic clock last said.
///
/// # Safety
/// `gate` must be this container's.
pub unsafe fn rejoin(gate: Gate, then: u64) {
    GATE.store(gate as usize, Ordering::Relaxed);
    SHIFT.store(0, Ordering::Relaxed);
    SHIFT.store(then.wrapping_sub(clock(Clock::Monotonic)), Ordering::Relaxed);
}

/// # Safety
/// The call may read and write wherever its arguments point, and may replace mappings.
pub unsafe fn raw(call: u64, [a, b, c]: [u64; 3]) -> Result<u64, Error> {
    // SAFETY: the caller's promise.
    Error::decode(unsafe { gate()(call, a, b, c, 0) })
}

pub fn gate() -> Gate {
    // SAFETY: `_start` stored it.
    unsafe { core::mem::transmute::<usize, Gate>(GATE.load(Ordering::Relaxed)) }
}

/// Maps part of a buffer or a canvas. `length` is rounded up to whole pages, here and below.
///
/// # Safety
/// Whatever was in the range is lost.
pub unsafe fn map(
    address: u64,
    length: u64,
    access: Access,
    from: (Source, BufferId, u64),
) -> Result<(), Error> {
    let (source, buffer, offset) = from;
    let mapping = Mapping { address, length: length.next_multiple_of(PAGE), access, source, offset, buffer };
    // SAFETY: the call reads only `mapping`; the range is the caller's promise.
    unsafe { raw(Call::Map as u64, [&raw const mapping as u64, 0, 0]) }.map(drop)
}

/// # Safety
/// Whatever was in the range is lost.
pub unsafe fn map_zeroes(address: u64, length: u64, access: Access) -> Result<(), Error> {
    // SAFETY: the caller's promise.
    unsafe { map(address, length, access, (Source::Zeroes, BufferId::NONE, 0)) }
}

/// # Safety
/// Nothing may go on using the range in a way that `access` forbids.
pub unsafe fn protect(address: u64, length: u64, access: Access) -> Result<(), Error> {
    // SAFETY: the caller's promise.
    unsafe { raw(Call::Protect as u64, [address, length.next_multiple_of(PAGE), access as u64]) }.map(drop)
}

/// # Safety
/// `handler` must expect a [`pico_abi::Frame`], and the stack must serve nothing else.
pub unsafe fn on_interrupt(handler: unsafe extern "C" fn(), stack: u64, length: u64) -> Result<(), Error> {
    // SAFETY: the caller's promise.
    unsafe { raw(Call::OnInterrupt as u64, [handler as usize as u64, stack, length]) }.map(drop)
}

/// Like [`on_interrupt`], for a guest whose `syscall` instructions are to interrupt it.
///
/// # Safety
/// As for [`on_interrupt`].
pub unsafe fn trap_system_calls(
    handler: unsafe extern "C" fn(),
    stack: u64,
    length: u64,
) -> Result<(), Error> {
    let handler = handler as usize as u64;
    // SAFETY: the caller's promise.
    Error::decode(unsafe { gate()(Call::OnInterrupt as u64, handler, stack, length, TRAP_SYSTEM_CALLS) })
        .map(drop)
}

pub fn wait(events: u64, deadline: u64) -> u64 {
    // One from before this kernel's clock began has passed.
    let shift = SHIFT.load(Ordering::Relaxed).cast_signed();
    let deadline = if deadline == Ready::FOREVER { deadline } else { deadline.saturating_sub_signed(shift) };
    // SAFETY: the call touches no memory.
    unsafe { raw(Call::Wait as u64, [events, deadline, 0]) }.unwrap_or_else(|_| exit(0))
}

pub fn exit(status: u8) -> ! {
    loop {
        // SAFETY: the call touches no memory.
        let _ = unsafe { raw(Call::Exit as u64, [status.into(), 0, 0]) };
    }
}

/// Zero for a child that may not know the time.
pub fn clock(clock: Clock) -> u64 {
    try_clock(clock).unwrap_or(0)
}

pub fn try_clock(clock: Clock) -> Result<u64, Error> {
    let shift = if matches!(clock, Clock::Monotonic) { SHIFT.load(Ordering::Relaxed) } else { 0 };
    // SAFETY: the call touches no memory.
    unsafe { raw(Call::Clock as u64, [clock as u64, 0, 0]) }.map(|time| time.wrapping_add(shift))
}

pub fn random() -> Result<[u8; MAX_RANDOM], Error> {
    let mut bytes = [0; MAX_RANDOM];
    // SAFETY: the call writes only `bytes`.
    unsafe { raw(Call::Random as u64, [bytes.as_mut_ptr() as u64, MAX_RANDOM as u64, 0]) }.map(|_| bytes)
}

pub fn send(packet: &[u8], buffer: BufferId) -> Result<(), Error> {
    // SAFETY: the call only reads its arguments.
    unsafe { raw(Call::Send as u64, [packet.as_ptr() as u64, packet.len() as u64, &raw const buffer as u64]) }
        .map(drop)
}

pub fn receive(packet: &mut [u8]) -> Result<(usize, Envelope), Error> {
    let mut envelope = Envelope::default();
    let arguments = [packet.as_mut_ptr() as u64, packet.len() as u64, &raw mut envelope as u64];
    // SAFETY: the call writes only `packet` and `envelope`.
    unsafe { raw(Call::Receive as u64, arguments) }
        .map(|length| (packet.len().min(length as usize), envelope))
}

pub fn seal(bytes: &[u8]) -> Result<BufferId, Error> {
    let mut id = BufferId::NONE;
    // SAFETY: the call reads `bytes` and writes only `id`.
    unsafe { raw(Call::Seal as u64, [bytes.as_ptr() as u64, bytes.len() as u64, &raw mut id as u64]) }
        .map(|_| id)
}

/// Makes a buffer of zeroes, to be mapped as [`Source::Shared`].
pub fn share(length: u64) -> Result<BufferId, Error> {
    let mut id = BufferId::NONE;
    // SAFETY: the call writes only `id`.
    Error::decode(unsafe { gate()(Call::Seal as u64, 0, length, &raw mut id as u64, KEEP_WRITABLE) })
        .map(|_| id)
}

/// Gives up a buffer, if there is one. Its mappings stay.
pub fn release(buffer: BufferId) {
    if buffer != BufferId::NONE {
        // SAFETY: the call only reads `buffer`.
        let _ = unsafe { raw(Call::Release as u64, [&raw const buffer as u64, 0, 0]) };
    }
}

pub fn app_key(scope: KeyScope) -> Result<[u8; 32], Error> {
    let mut key = [0; 32];
    // SAFETY: the call writes only `key`.
    unsafe { raw(Call::AppKey as u64, [scope as u64, key.as_mut_ptr() as u64, 0]) }.map(|_| key)
}

pub fn attest(data: &[u8; 64]) -> Result<[u8; size_of::<pico_abi::Attestation>()], Error> {
    let mut signed = [0; _];
    // SAFETY: the call reads `data`, and writes only `signed`.
    unsafe { raw(Call::Attest as u64, [data.as_ptr() as u64, signed.as_mut_ptr() as u64, 0]) }.map(|_| signed)
}

/// Returns what the anchor holds, after replacing the first of `swap` with the second.
pub fn anchor(swap: Option<[Anchor; 2]>) -> Result<Anchor, Error> {
    let [mut value, new] = swap.unwrap_or_default();
    let new = if swap.is_some() { new.as_ptr() as u64 } else { 0 };
    // SAFETY: the call reads both values and writes only the first.
    unsafe { raw(Call::Anchor as u64, [value.as_mut_ptr() as u64, new, 0]) }.map(|_| value)
}

pub fn let_go_of_anchor() {
    // SAFETY: the call touches no memory.
    let _ = unsafe { raw(Call::Anchor as u64, [0; 3]) };
}

/// # Safety
/// While alarms are on, the interrupt handler must expect one at any instruction.
pub unsafe fn alarm(on: bool) {
    // SAFETY: the caller's promise.
    let _ = unsafe { raw(Call::Alarm as u64, [on.into(), 0, 0]) };
}

pub fn spawn(child: &Child) -> Result<Address, Error> {
    let mut address = Address::default();
    // SAFETY: the call reads `child`, and writes only `address`.
    unsafe { raw(Call::Spawn as u64, [&raw const *child as u64, &raw mut address as u64, 0]) }
        .map(|_| address)
}

pub fn kill(child: Address) {
    // SAFETY: the call only reads `child`.
    let _ = unsafe { raw(Call::Kill as u64, [&raw const child as u64, 0, 0]) };
}
