//! Children that wait for their calls, and the snapshot that they started from.

use super::message::{self, Bytes, Head, Sealed};
use alloc::collections::VecDeque;
use pico_abi::{ARENA_START, Access, Address, BOOT_AREA, BufferId, CLEARED_AHEAD, Call, Child, Error};
use pico_os::memory::layout;
use pico_os::pager;
use pico_os::snapshot::{self, Buffers, Origin, Piece, Script};
use pico_services::children::Terms;
use pico_sys::calls;

/// How many children of each kind wait.
const READY: usize = 2;
/// The most pieces that a zygote's snapshot may have.
const MAX_PIECES: usize = 1024;
/// What a child may use beside its Wasm memory and one copy of that: the runtime, with its heap and stacks.
pub const SLACK: u64 = 64 << 20;
/// What the kernel is to allow a child, for each bit of its terms.
const GRANTS: [(u32, u64); 5] = [
    (Terms::CLOCK, Call::Clock.bit()),
    (Terms::RANDOM, Call::Random.bit()),
    (Terms::KEY, Call::AppKey.bit()),
    (Terms::ATTEST, Call::Attest.bit()),
    (Terms::NETWORK, Child::NETWORK),
];

pub struct Pool {
    terms: Terms,
    /// A child's first code, which receives `buffers` and maps the snapshot from them.
    script: Sealed,
    buffers: Buffers,
    /// Keeps the snapshot's buffer held.
    _snapshot: Sealed,
    pub ready: VecDeque<Address>,
    /// A child could not be started, so none is until one is needed.
    is_stalled: bool,
}

/// Starts the child that makes the snapshot. It runs only `setup`, which never gets a key or the network.
pub fn spawn_zygote(terms: Terms) -> Result<Address, Error> {
    let runtime = pager::runtime().ok_or(Error::NoBuffer)?;
    let code = pager::code().ok_or(Error::NoBuffer)?;
    // The runtime goes elsewhere than in the parent, so that the child learns nothing of the parent's layout.
    let base = pico_sys::random_runtime_base()?;
    let moved = |address: u64| address - layout::code().start + base;
    let data = moved(layout::data().start)..moved(layout::data().end);
    let buffers = Buffers { segment: BufferId::NONE, code: BufferId::NONE, runtime: runtime.buffer };
    let mut script = Script::default();
    script.receive();
    for piece in [
        Piece::new(base..data.start, Access::ReadExecute, Origin::Runtime, 0),
        Piece::new(data.clone(), Access::ReadWrite, Origin::Zeroes, 0),
        Piece::new(data.start..base + runtime.length, Access::ReadWrite, Origin::Runtime, data.start - base),
    ] {
        script.map(&piece, &buffers);
    }
    let script = seal(script, moved(layout::entry()), ARENA_START + BOOT_AREA)?;
    let allow = terms.allow & (Terms::CLOCK | Terms::RANDOM);
    let zygote = spawn(&script, Terms { allow, ..terms }, &[runtime.buffer])?;
    let orders = Head { subject: terms.setup.into(), memory_limit: terms.memory };
    send_or_kill(zygote, orders, code.buffer)?;
    Ok(zygote)
}

impl Pool {
    pub fn new(terms: Terms, snapshot: Bytes) -> Result<Self, Error> {
        let runtime = pager::runtime().ok_or(Error::NoBuffer)?;
        let code = pager::code().ok_or(Error::NoBuffer)?;
        let Bytes::Sealed(snapshot) = snapshot else { return Err(Error::Invalid) };
        let buffers = Buffers { segment: snapshot.buffer, code: code.buffer, runtime: runtime.buffer };
        let mut script = Script::default();
        // The child may get a spare container, and draws no frame.
        script.map(&Piece::new(CLEARED_AHEAD, Access::None, Origin::Zeroes, 0), &buffers);
        for _ in in_order(&buffers) {
            script.receive();
        }
        let mut piece_count = 0;
        let trailer = snapshot::parse(snapshot.buffer, snapshot.length, |piece| {
            script.map(&piece, &buffers);
            piece_count += 1;
            piece_count <= MAX_PIECES
        });
        let trailer = trailer.ok_or(Error::Invalid)?;
        let script = seal(script, trailer.entry, trailer.stack)?;
        Ok(Self { terms, script, buffers, _snapshot: snapshot, ready: VecDeque::new(), is_stalled: false })
    }

    /// A limit on time is each call's own, so it doesn't count.
    pub fn serves(&self, terms: Terms) -> bool {
        Terms { time: terms.time, ..self.terms } == terms
    }

    /// Returns a child that waits, or else a new one.
    pub fn take(&mut self) -> Result<Address, Error> {
        self.is_stalled = false;
        self.ready.pop_front().map_or_else(|| self.spawn(), Ok)
    }

    pub fn top_up(&mut self) {
        while self.ready.len() < READY && !self.is_stalled {
            match self.spawn() {
                Ok(child) => self.ready.push_back(child),
                Err(error) => {
                    log::warn!("a spare child could not be started: {error}");
                    self.is_stalled = true;
                }
            }
        }
    }

    /// Forgets a child that has died. If that was before its call, another would only die again.
    pub fn on_gone(&mut self, child: Address) {
        self.is_stalled |= self.ready.contains(&child);
        self.ready.retain(|&ready| ready != child);
    }

    /// Gives up the children that wait, to make room for others.
    pub fn drain(&mut self) -> VecDeque<Address> {
        self.is_stalled = true;
        core::mem::take(&mut self.ready)
    }

    fn spawn(&self) -> Result<Address, Error> {
        spawn(&self.script, self.terms, &in_order(&self.buffers))
    }
}

fn in_order(buffers: &Buffers) -> [BufferId; 3] {
    [buffers.segment, buffers.code, buffers.runtime]
}

fn seal(script: Script, entry: u64, stack: u64) -> Result<Sealed, Error> {
    Sealed::new(&script.finish(entry, stack).ok_or(Error::Limit)?)
}

/// Starts a child on a script, and sends it the buffers that the script waits for.
fn spawn(script: &Sealed, terms: Terms, buffers: &[BufferId]) -> Result<Address, Error> {
    let granted = GRANTS.iter().filter(|(bit, _)| terms.allow & bit != 0).map(|(_, calls)| calls).sum();
    let memory = terms.memory.saturating_mul(2).saturating_add(SLACK);
    let child = calls::spawn(&Child { code: script.buffer, calls: granted, memory })?;
    for &buffer in buffers {
        send_or_kill(child, Head::about(0), buffer)?;
    }
    Ok(child)
}

fn send_or_kill(child: Address, head: Head, buffer: BufferId) -> Result<(), Error> {
    message::send_buffer(child, head, buffer).inspect_err(|_| calls::kill(child))
}
