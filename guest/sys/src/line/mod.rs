//! Requests to services. Each line carries one request at a time, in memory of its own, so nothing allocates.

mod moving;

pub use moving::{ask_again, move_lines, tidy_lines};

use crate::calls;
use core::ptr::null_mut;
use core::sync::atomic::{AtomicPtr, Ordering};
use pico_abi::{Address, BufferId, Envelope, Error, Header, MAX_PACKET, Ready, Service};
use pico_services::{Datagram, Exchange, MAX_TAIL, Refusal, Reply, session};
use serde::{Deserialize, Serialize};

/// How many lines there are.
pub const LINES: usize = 26;

/// How much zeroed memory `open_lines` needs, if only the first few lines are used.
pub const fn post_size(lines: usize) -> u64 {
    (size_of::<Post>() - (LINES - lines) * MAX_PACKET) as u64
}

/// What the guest does beside waiting for replies.
#[derive(Clone, Copy)]
pub struct Hooks {
    /// Is offered each packet that no line expects, and returns whether it took its buffer. It may run during a
    /// page fault, so it must not touch the image. It may allocate, since the allocator never faults.
    pub stray: fn(&[u8], &Envelope) -> bool,
    /// Ends the guest, once the shell has gone.
    pub leave: fn(u8) -> !,
}

static POST: AtomicPtr<Post> = AtomicPtr::new(null_mut());

/// All zeroes is a valid, idle post. The packets come last, so that short ones share few pages.
#[repr(C)]
struct Post {
    address: Address,
    last_id: u32,
    packet_count: u32,
    shell_has_gone: bool,
    hooks: Option<&'static Hooks>,
    slots: [Slot; LINES],
    incoming: [u8; MAX_PACKET],
    packets: [[u8; MAX_PACKET]; LINES],
}

#[derive(Clone, Copy)]
struct Slot {
    state: State,
    service: Address,
    id: u32,
    length: usize,
    envelope: Envelope,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
enum State {
    Idle = 0,
    Waiting,
    Answered,
    Lost,
    /// It waits for the reply to a request that an earlier container made.
    Stale,
}

/// No usable reply came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lost {
    /// The service has gone, or was never there.
    Gone,
    /// The deadline passed. The request still stands.
    Silence,
    Garbled,
}

pub struct Answer<'a, T> {
    pub reply: Reply<T>,
    pub tail: &'a [u8],
    /// Its buffer, if any, is the receiver's to release.
    pub envelope: Envelope,
}

/// The right to use one slot. `pump` writes to a slot only while it waits, when no answer borrows from it.
pub struct Line(usize);

/// # Safety
/// Call it once, with `post_size` bytes of zeroed memory that nothing else will use.
pub unsafe fn open_lines(memory: u64, address: Address) -> [Line; LINES] {
    let post = memory as *mut Post;
    // SAFETY: the caller's promise.
    unsafe { (*post).address = address };
    POST.store(post, Ordering::Relaxed);
    core::array::from_fn(Line)
}

/// # Safety
/// The lines must be open.
pub unsafe fn set_hooks(hooks: &'static Hooks) {
    // SAFETY: the caller's promise.
    unsafe { (*POST.load(Ordering::Relaxed)).hooks = Some(hooks) };
}

/// Returns this container's address, or zeroes before the lines are open.
pub fn address() -> Address {
    let post = POST.load(Ordering::Relaxed);
    // SAFETY: the post is open, and no reference to this field exists.
    if post.is_null() { Address::default() } else { unsafe { (*post).address } }
}

pub fn shell_has_gone() -> bool {
    let post = POST.load(Ordering::Relaxed);
    // SAFETY: the post is open, and no reference to this field exists.
    !post.is_null() && unsafe { (*post).shell_has_gone }
}

/// Returns how many packets have been taken. It wraps around.
pub fn packet_count() -> u32 {
    let post = POST.load(Ordering::Relaxed);
    // SAFETY: the post is open, and no reference to this field exists.
    if post.is_null() { 0 } else { unsafe { (*post).packet_count } }
}

fn hooks() -> Option<&'static Hooks> {
    let post = POST.load(Ordering::Relaxed);
    // SAFETY: as above.
    if post.is_null() { None } else { unsafe { (*post).hooks } }
}

/// Waits for one packet, and hands it to the line that expects it. Returns false at the deadline.
pub fn pump(deadline: u64) -> bool {
    let post = POST.load(Ordering::Relaxed);
    // With no time to wait, `receive` alone tells whether there is a packet.
    if post.is_null() || deadline != 0 && calls::wait(Ready::PACKET, deadline) == 0 {
        return false;
    }
    // SAFETY: only this function uses `incoming`; it can't fault, so it is never re-entered, and no other
    // reference to `slots` outlives a statement.
    let (incoming, slots) = unsafe { (&mut (*post).incoming, &mut (*post).slots) };
    let Ok((length, envelope)) = calls::receive(incoming) else { return deadline != 0 };
    // SAFETY: no reference to this field exists.
    unsafe { (*post).packet_count = (*post).packet_count.wrapping_add(1) };
    let packet = &incoming[..length];
    let source = Header::parse(packet).map(|(header, _)| header.source);
    let id = Datagram::parse(packet).map(|datagram| datagram.exchange.id);
    for (index, slot) in slots.iter_mut().enumerate() {
        if slot.state != State::Waiting || Some(slot.service) != source {
        } else if envelope.is_gone() {
            slot.state = State::Lost;
        } else if Some(slot.id) == id {
            // SAFETY: the slot waits, so its line holds no borrow of the packet.
            let kept = unsafe { &mut (*post).packets[index] };
            kept[..length].copy_from_slice(packet);
            *slot = Slot { state: State::Answered, length, envelope, ..*slot };
            return true;
        }
    }
    if envelope.is_gone() && source == Some(Service::SHELL.address()) {
        // SAFETY: no reference to this field exists.
        unsafe { (*post).shell_has_gone = true };
    }
    if !hooks().is_some_and(|hooks| (hooks.stray)(packet, &envelope)) {
        calls::release(envelope.buffer);
    }
    true
}

/// Waits for room, if there is none.
pub fn send_patiently(packet: &[u8], buffer: BufferId) -> Result<(), Error> {
    loop {
        match calls::send(packet, buffer) {
            Err(Error::Full) => calls::wait(Ready::ROOM, Ready::FOREVER),
            result => return result,
        };
    }
}

impl Line {
    /// Sends a request, and forgets any earlier one. `tail` may lie in memory that is not yet paged in.
    pub fn request(&mut self, service: Service, port: u16, message: &impl Serialize, tail: &[u8]) {
        self.request_with(service, port, message, tail, BufferId::NONE);
    }

    pub fn request_with(
        &mut self,
        service: Service,
        port: u16,
        message: &impl Serialize,
        tail: &[u8],
        buffer: BufferId,
    ) {
        if self.slot().state == State::Answered {
            calls::release(self.slot().envelope.buffer);
        }
        self.update(|slot| slot.state = State::Idle);
        let post = POST.load(Ordering::Relaxed);
        // SAFETY: a line proves that the post is open, and this one is idle, so its packet is ours alone.
        let (from, id, out) = unsafe {
            (*post).last_id = (*post).last_id.wrapping_add(1);
            ((*post).address, (*post).last_id, &mut (*post).packets[self.0])
        };
        let exchange = Exchange { from, to: service.address(), port, id };
        let packet = exchange.encode(out, message, tail).unwrap_or_default();
        let (state, length) =
            (if send_patiently(packet, buffer).is_ok() { State::Waiting } else { State::Lost }, packet.len());
        self.update(|slot| *slot = Slot { state, service: exchange.to, id, length, ..*slot });
    }

    pub fn is_idle(&self) -> bool {
        self.slot().state == State::Idle
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.slot().state, State::Waiting | State::Stale)
    }

    /// Waits for the reply to the last request.
    pub fn answer<'a, T: Deserialize<'a>>(&'a mut self, deadline: u64) -> Result<Answer<'a, T>, Lost> {
        while self.is_waiting() {
            if !pump(deadline) {
                return Err(Lost::Silence);
            }
        }
        let Slot { state, length, envelope, .. } = self.slot();
        self.update(|slot| slot.state = State::Idle);
        if state != State::Answered {
            return Err(Lost::Gone);
        }
        // SAFETY: the line is idle, and stays so while the answer borrows it.
        let packet = unsafe { &(*POST.load(Ordering::Relaxed)).packets[self.0] };
        match Datagram::parse(&packet[..length]).map(|datagram| datagram.decode()) {
            Some(Ok((reply, tail))) => Ok(Answer { reply, tail, envelope }),
            _ => {
                calls::release(envelope.buffer);
                Err(Lost::Garbled)
            }
        }
    }

    /// Waits for the shell's reply and its tail. With the shell gone, the app has no reason to go on.
    pub fn shell_answer<'a, T: Deserialize<'a>>(&'a mut self) -> Result<(T, &'a [u8], Envelope), Refusal> {
        let leave = hooks().map_or(calls::exit as fn(u8) -> !, |hooks| hooks.leave);
        let answer = self.answer(Ready::FOREVER).unwrap_or_else(|_| leave(session::REFUSED));
        answer.reply.map(|value| (value, answer.tail, answer.envelope))
    }

    /// Tells the user something, without waiting for the reply.
    pub fn report(&mut self, report: session::Report, text: &[u8]) {
        self.request(
            Service::SHELL,
            session::PORT,
            &session::Request::Report(report),
            &text[..text.len().min(MAX_TAIL)],
        );
    }

    /// Ends the app, because its image can't be run.
    pub fn refuse(&mut self, cause: &[u8]) -> ! {
        self.report(session::Report::Refused, cause);
        calls::exit(session::REFUSED)
    }

    fn slot(&self) -> Slot {
        // SAFETY: a line proves that the post is open.
        unsafe { (*POST.load(Ordering::Relaxed)).slots[self.0] }
    }

    fn update(&mut self, change: impl FnOnce(&mut Slot)) {
        // SAFETY: as in `slot`; the reference ends before anything else can run.
        change(unsafe { &mut (*POST.load(Ordering::Relaxed)).slots[self.0] });
    }
}
