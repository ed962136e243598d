//! Carries out the guest's calls.

use super::arena::{self, Arena, View};
use super::interrupt::Handler;
use pico_abi::{
    BufferId, Call, Clock, Envelope, Error, Frame, KEEP_WRITABLE, MAX_BUFFERS, MAX_PACKET, MAX_RANDOM,
    Mapping, PAGE, Ready, Source, TRAP_SYSTEM_CALLS,
};
use pico_jail::Port;
use pico_jail::wire::{Operation, Request};
use std::fs::File;
use std::time::Duration;
use zerocopy::{IntoBytes, TryFromBytes};

struct Held {
    id: BufferId,
    file: File,
    length: u64,
    source: Source,
}

pub struct Monitor {
    pub port: Port,
    /// The mask of those that the guest may make.
    pub calls: u64,
    pub arena: Arena,
    pub handler: Option<Handler>,
    alarms: bool,
    pub traps_system_calls: bool,
    /// Never grows: the coordinator lets a container hold no more than its capacity.
    buffers: Vec<Held>,
    packet: Vec<u8>,
}

impl Monitor {
    pub fn new(port: Port, arena: Arena) -> Self {
        Self {
            port,
            calls: 0,
            arena,
            handler: None,
            alarms: false,
            traps_system_calls: false,
            buffers: Vec::with_capacity(MAX_BUFFERS),
            packet: vec![0; MAX_PACKET],
        }
    }

    pub fn call(&mut self, number: u64, arguments: [u64; 4]) -> i64 {
        let call = parse(number).map_err(|_| Error::Unsupported);
        Error::encode(call.and_then(|call| self.dispatch(call, arguments)))
    }

    /// Returns the instruction and stack pointers at which the guest goes on. With no handler, it ends.
    pub fn interrupt(&self, frame: &Frame) -> (u64, u64) {
        let entered =
            self.handler.and_then(|handler| Some((handler.entry, handler.push(&self.arena, frame)?)));
        entered.unwrap_or_else(|| self.finish(Operation::Fault, frame.rip))
    }

    pub fn finish(&self, operation: Operation, number: u64) -> ! {
        self.tell(operation, number);
        if self.arena.is_virtual() {
            // Taking the machine apart would keep this CPU from the coordinator, which ends the process once it has heard.
            let _ = self.port.wait(0, None);
        }
        super::leave(0)
    }

    /// Whether an alarm may interrupt this instruction: only the guest's own, never one in the gate.
    pub fn takes_alarm(&self, rip: u64) -> bool {
        self.alarms && self.handler.is_some() && arena::check(rip, 1).is_ok()
    }

    fn tell(&self, operation: Operation, number: u64) {
        self.port.tell(Request { operation, number, buffer: BufferId::NONE });
    }

    fn dispatch(&mut self, call: Call, [a, b, c, d]: [u64; 4]) -> Result<u64, Error> {
        match call {
            _ if self.calls & call.bit() == 0 => return Err(Error::Denied),
            Call::Wait => return self.wait(a, b),
            Call::Clock => return Ok(now(parse(a)?)),
            Call::Receive => return self.receive(a, b, c),
            Call::Exit => self.finish(Operation::Exit, a),
            Call::Map => self.map(&self.arena.read_value(a)?)?,
            Call::Protect => self.arena.protect(a, b, parse(c)?)?,
            Call::OnInterrupt => self.on_interrupt(Handler::new(a, b, c)?, d)?,
            Call::Random => self.random(a, b)?,
            Call::Send => self.send(a, b, c)?,
            Call::Seal if d == KEEP_WRITABLE => self.share(b, c)?,
            Call::Seal => self.seal(a, b, c)?,
            Call::Release => self.release(self.arena.read_value(a)?)?,
            Call::AppKey => self.arena.write(b, &self.port.app_key(a)?)?,
            Call::Attest => self.arena.write(b, self.port.attest(&self.arena.read_value(a)?)?.as_bytes())?,
            Call::Spawn => self.arena.write(b, &self.port.spawn(&self.arena.read_value(a)?)?)?,
            Call::Kill => self.port.kill(self.arena.read_value(a)?),
            Call::Anchor if a == 0 => self.tell(Operation::LetGo, 0),
            Call::Anchor => self.anchor(a, b)?,
            Call::Alarm => {
                self.alarms = a != 0;
                self.tell(Operation::Alarm, a);
            }
        }
        Ok(0)
    }

    fn on_interrupt(&mut self, handler: Handler, flags: u64) -> Result<(), Error> {
        if flags == TRAP_SYSTEM_CALLS {
            if !self.arena.is_virtual() {
                super::process::trap_system_calls()?;
            }
            self.traps_system_calls = true;
        }
        self.handler = Some(handler);
        Ok(())
    }

    fn map(&mut self, mapping: &Mapping) -> Result<(), Error> {
        let &Mapping { address, length, access, source, offset, buffer } = mapping;
        if source == Source::Zeroes {
            return self.arena.map(address, length, access, None);
        }
        if source == Source::DenseZeroes {
            return self.arena.map_dense(address, length, access);
        }
        let held = &self.buffers[self.position(buffer)?];
        if held.source != source {
            return Err(Error::Denied);
        }
        let inside = offset.checked_add(length).is_some_and(|end| end <= held.length.next_multiple_of(PAGE));
        if !inside || !offset.is_multiple_of(PAGE) {
            return Err(Error::Invalid);
        }
        self.arena.map(address, length, access, Some(View { file: &held.file, offset, source }))
    }

    fn wait(&self, events: u64, deadline: u64) -> Result<u64, Error> {
        if events & !(Ready::PACKET | Ready::ROOM) != 0 {
            return Err(Error::Invalid);
        }
        let left = || Duration::from_nanos(deadline.saturating_sub(now(Clock::Monotonic)));
        self.port.wait(events, (deadline != Ready::FOREVER).then(left))
    }

    fn anchor(&self, expected: u64, new: u64) -> Result<(), Error> {
        let value = self.arena.read_value(expected)?;
        let new = (new != 0).then(|| self.arena.read_value(new)).transpose()?;
        self.arena.write(expected, &self.port.anchor(new.map(|new| [value, new]))?)
    }

    fn random(&self, address: u64, length: u64) -> Result<(), Error> {
        let mut bytes = [0; MAX_RANDOM];
        let bytes = bytes.get_mut(..length as usize).ok_or(Error::Invalid)?;
        rustix::rand::getrandom(&mut *bytes, rustix::rand::GetRandomFlags::empty())
            .map_err(|_| Error::Unsupported)?;
        self.arena.write(address, bytes)
    }

    fn send(&mut self, address: u64, length: u64, buffer: u64) -> Result<(), Error> {
        let buffer = if buffer == 0 { BufferId::NONE } else { self.arena.read_value(buffer)? };
        let packet = self.packet.get_mut(..length as usize).ok_or(Error::Invalid)?;
        self.arena.read(address, packet)?;
        self.port.send(packet, buffer)
    }

    /// A packet longer than `capacity` is cut short, which its returned length shows.
    fn receive(&mut self, address: u64, capacity: u64, envelope: u64) -> Result<u64, Error> {
        arena::check(address, capacity)?;
        self.arena.write(envelope, &Envelope::default())?;
        let received = self.port.receive(&mut self.packet, false)?;
        if let Some(file) = received.file {
            let Envelope { buffer: id, buffer_length: length, .. } = received.envelope;
            let source = if received.envelope.sealed().is_some() { Source::Buffer } else { Source::Canvas };
            self.buffers.push(Held { id, file, length, source });
        }
        self.arena.write(envelope, &received.envelope)?;
        self.arena.write(address, &self.packet[..received.length.min(capacity as usize)])?;
        Ok(received.length as u64)
    }

    fn seal(&mut self, address: u64, length: u64, result: u64) -> Result<(), Error> {
        arena::check(address, length)?;
        let pico_jail::Unsealed { id, file } = self.port.create(length)?;
        let filled = self.arena.write_to(&file, address, length);
        self.buffers.push(Held { id, file, length, source: Source::Buffer });
        let sealed = filled.and_then(|()| self.port.seal(id)).and_then(|()| self.arena.write(result, &id));
        sealed.or_else(|error| self.release(id).and(Err(error)))
    }

    fn share(&mut self, length: u64, result: u64) -> Result<(), Error> {
        let pico_jail::Unsealed { id, file } = self.port.create(length)?;
        self.buffers.push(Held { id, file, length, source: Source::Shared });
        self.arena.write(result, &id).or_else(|error| self.release(id).and(Err(error)))
    }

    fn release(&mut self, id: BufferId) -> Result<(), Error> {
        drop(self.buffers.remove(self.position(id)?));
        self.port.release(id);
        Ok(())
    }

    fn position(&self, id: BufferId) -> Result<usize, Error> {
        self.buffers.iter().position(|held| held.id == id).ok_or(Error::NoBuffer)
    }
}

fn parse<T: TryFromBytes>(argument: u64) -> Result<T, Error> {
    T::try_read_from_bytes(argument.as_bytes()).map_err(|_| Error::Invalid)
}

/// Through the C library, which found the vDSO at start-up; rustix would look for it now, with a forbidden call.
fn now(clock: Clock) -> u64 {
    let id = match clock {
        Clock::Monotonic => libc::CLOCK_MONOTONIC,
        Clock::Wall => libc::CLOCK_REALTIME,
    };
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes one `timespec`.
    unsafe { libc::clock_gettime(id, &raw mut time) };
    u64::try_from(time.tv_sec.saturating_mul(1_000_000_000).saturating_add(time.tv_nsec)).unwrap_or(0)
}
