//! Children that wait for their calls, and the snapshot that they started from.

use super::wire::{self, Bytes};
use crate::snapshot::{self, Buffers, From, Piece, Script};
use crate::{layout, pager};
use alloc::collections::VecDeque;
use pico_abi::{ARENA_START, Access, Address, BOOT_AREA, BufferId, Call, Child, Error, PAGE};
use pico_services::children::Terms;
use pico_sys::calls;

/// How many of each kind wait.
const READY: usize = 2;
/// What a child may use beside its Wasm memory and one copy of that: the runtime, with its heap and stacks.
pub const SLACK: u64 = 64 << 20;
const GRANTS: [(u32, u64); 5] = [
    (Terms::CLOCK, Call::Clock.bit()),
    (Terms::RANDOM, Call::Random.bit()),
    (Terms::KEY, Call::AppKey.bit()),
    (Terms::ATTEST, Call::Attest.bit()),
    (Terms::NETWORK, Child::NETWORK),
];

pub struct Pool {
    terms: Terms,
    script: Bytes,
    snapshot: Bytes,
    code: BufferId,
    runtime: BufferId,
    pub ready: VecDeque<Address>,
    /// A child could not be started, so none is until one is needed.
    is_stalled: bool,
}

/// Starts the child that makes the snapshot. It runs only `setup`, which never gets a key or the network.
pub fn found(terms: Terms) -> Result<Address, Error> {
    let (runtime, code) = pager::runtime().zip(pager::code()).ok_or(Error::NoBuffer)?;
    // Not where the parent has it, so that the child learns nothing of the parent's layout.
    let slide = calls::random().map(|bytes| u64::from(u16::from_le_bytes([bytes[0], bytes[1]]) >> 2))?;
    let moved = |address: u64| address - layout::code().start + ARENA_START + BOOT_AREA + slide * PAGE;
    let (base, data, end) =
        (moved(layout::code().start), moved(layout::data().start), moved(layout::data().end));
    let mut script = Script::new();
    script.receive();
    for piece in [
        Piece::new(base..data, Access::ReadExecute, From::Runtime, 0),
        Piece::new(data..end, Access::ReadWrite, From::Zeroes, 0),
        Piece::new(data..base + runtime.length, Access::ReadWrite, From::Runtime, data - base),
    ] {
        script.map(&piece, [runtime.buffer; 3]);
    }
    let script = seal(script, moved(layout::entry()), ARENA_START + BOOT_AREA)?;
    let child = spawn(
        &script,
        Terms { allow: terms.allow & (Terms::CLOCK | Terms::RANDOM), ..terms },
        &[runtime.buffer],
    )?;
    wire::send_with(child, [terms.setup.into(), terms.memory], &[], code.buffer)
        .inspect_err(|_| calls::kill(child))?;
    Ok(child)
}

impl Pool {
    pub fn new(terms: Terms, snapshot: Bytes) -> Result<Self, Error> {
        let (runtime, code) = pager::runtime().zip(pager::code()).ok_or(Error::NoBuffer)?;
        let Bytes::Sealed(buffer, length) = snapshot else { return Err(Error::Invalid) };
        let (buffers, mut script): (Buffers, _) = ([buffer, code.buffer, runtime.buffer], Script::new());
        buffers.iter().for_each(|_| script.receive());
        let mut room = 0..1024;
        let heading =
            snapshot::parse(buffer, length, |piece| room.next().map(|_| script.map(&piece, buffers)));
        let script =
            heading.ok_or(Error::Invalid).and_then(|heading| seal(script, heading.entry, heading.stack))?;
        Ok(Self {
            terms,
            script,
            snapshot,
            code: code.buffer,
            runtime: runtime.buffer,
            ready: VecDeque::new(),
            is_stalled: false,
        })
    }

    /// A limit on time is each call's own.
    pub fn serves(&self, terms: Terms) -> bool {
        Terms { time: terms.time, ..self.terms } == terms
    }

    pub fn take(&mut self) -> Result<Address, Error> {
        self.is_stalled = false;
        self.ready.pop_front().map_or_else(|| self.spawn(), Ok)
    }

    pub fn top_up(&mut self) {
        while self.ready.len() < READY && !self.is_stalled {
            match self.spawn() {
                Ok(child) => self.ready.push_back(child),
                Err(_) => self.is_stalled = true,
            }
        }
    }

    /// One that dies before its call would only die again.
    pub fn lose(&mut self, child: Address) {
        self.is_stalled |= self.ready.contains(&child);
        self.ready.retain(|&ready| ready != child);
    }

    /// Gives up those that wait, to make room for others.
    pub fn drain(&mut self) -> VecDeque<Address> {
        self.is_stalled = true;
        core::mem::take(&mut self.ready)
    }

    fn spawn(&self) -> Result<Address, Error> {
        let Bytes::Sealed(snapshot, _) = self.snapshot else { return Err(Error::Invalid) };
        spawn(&self.script, self.terms, &[snapshot, self.code, self.runtime])
    }
}

fn seal(script: Script, entry: u64, stack: u64) -> Result<Bytes, Error> {
    let script = script.finish(entry, stack).ok_or(Error::Limit)?;
    Ok(Bytes::Sealed(calls::seal(&script)?, script.len() as u64))
}

fn spawn(script: &Bytes, terms: Terms, buffers: &[BufferId]) -> Result<Address, Error> {
    let Bytes::Sealed(code, _) = *script else { return Err(Error::Invalid) };
    let granted = GRANTS.iter().filter(|(bit, _)| terms.allow & bit != 0).map(|(_, calls)| calls).sum();
    let child = calls::spawn(&Child {
        code,
        calls: granted,
        memory: terms.memory.saturating_mul(2).saturating_add(SLACK),
    })?;
    let sent = buffers.iter().try_for_each(|&buffer| wire::send_with(child, [0; 2], &[], buffer));
    sent.map(|()| child).inspect_err(|_| calls::kill(child))
}
