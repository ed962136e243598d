//! A child's own life. The first of each kind loads the module and gives its parent a snapshot; each later one
//! starts from that, runs one function, and answers.

use super::wire::{self, Bytes, Numbers};
use crate::app::{self, Lines};
use crate::local::Local;
use crate::snapshot::{self, Gathered, Heading, Scope};
use crate::space::FAULT_AROUND;
use crate::wasm_memory::{Limiter, Memory, Result};
use crate::{faults, finish, heap, layout, pager};
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::convert::Infallible;
use pico_abi::{Address, Header, MAX_PACKET, Ready};
use pico_services::children::outcome;
use pico_services::files::Errno;
use pico_services::session::Report;
use pico_sys::{Line, calls};
use wasmtime::Error;

/// How much of what it last printed goes with word of a crash.
const MAX_PRINTED: usize = 2048;

static PARENT: Local<Option<Address>> = Local::new(None);
/// `None` until the call has come.
static INPUT: Local<Option<Bytes>> = Local::new(None);
static PRINTED: Local<VecDeque<u8>> = Local::new(VecDeque::new());

pub fn is_child() -> bool {
    PARENT.with(|parent| parent.is_some())
}

pub fn serve(pager: Line, lines: Lines) -> ! {
    let Err(error) = work(pager, lines);
    finish(Report::Trapped, format_args!("{}", app::describe(&error)))
}

fn work(line: Line, lines: Lines) -> wasmtime::Result<Infallible> {
    let mut packet = alloc::vec![0; MAX_PACKET];
    let ([setup, memory], code) = receive(&mut packet);
    let Bytes::Sealed(buffer, length) = *core::mem::ManuallyDrop::new(code) else {
        return Err(Error::msg("no code came"));
    };
    faults::install()?;
    let (mut store, linker, module) =
        app::link(pager::start_with(line, buffer, length)?, Default::default(), lines)?;
    store.data_mut().limiter = Limiter::new(memory);
    let instance =
        linker.instantiate(&mut store, &module).inspect_err(|_| end_if_refused(&store.data().limiter))?;
    let entry = instance.get_typed_func::<u32, ()>(&mut store, "pico_child_run")?;
    let mut run = |function: u64| {
        entry.call(&mut store, function as u32).inspect_err(|_| end_if_refused(&store.data().limiter))
    };
    run(setup)?;
    heap::clear_free_memory();
    let code = pager::code().ok_or_else(|| Error::msg("it has no code"))?;
    match snapshot::gather(Heading::default(), &code, Scope::Whole).map_err(Error::msg)? {
        Gathered::Here(snapshot) => {
            wire::send_with(parent(), [outcome::RETURNED.into(), 0], &[], snapshot)?;
            calls::exit(0)
        }
        Gathered::Elsewhere(address) => snapshot::settle(address),
    }
    // A rehearsal touches the pages that the call will.
    run(0)?;
    wire::send(super::address(), [0; 2], &[0])?;
    // SAFETY: all of the runtime's code is mapped.
    layout::code().step_by(FAULT_AROUND).for_each(|page| _ = unsafe { (page as *const u8).read_volatile() });
    let ([function, _], input) = receive(&mut packet);
    INPUT.with(|place| *place = Some(input));
    run(function)?;
    answer(outcome::RETURNED, &[])
}

pub fn input(memory: &mut Memory<'_>, address: u32, capacity: u32, length: u32) -> Result {
    is_child().then_some(()).ok_or(Errno::NOTSUP)?;
    INPUT.with(|input| {
        super::give(input.as_ref().unwrap_or(&Bytes::Inline(Vec::new())), memory, [address, capacity, length])
    })
}

/// It returns only before the call has come.
pub fn output(bytes: &[u8]) -> Result {
    is_child().then_some(()).ok_or(Errno::NOTSUP)?;
    if INPUT.with(|input| input.is_some()) { answer(outcome::RETURNED, bytes) } else { Ok(()) }
}

pub fn print(bytes: &[u8]) {
    PRINTED.with(|printed| {
        printed.extend(&bytes[bytes.len().saturating_sub(MAX_PRINTED)..]);
        printed.drain(..printed.len().saturating_sub(MAX_PRINTED));
    });
}

/// It returns only if this is no child.
pub fn last_words(cause: &[u8]) {
    if is_child() {
        answer(outcome::CRASHED, &[&Vec::from(PRINTED.with(core::mem::take)), cause].concat());
    }
}

fn end_if_refused(limiter: &Limiter) {
    if limiter.has_refused {
        answer(outcome::OUT_OF_MEMORY, &[]);
    }
}

fn answer(outcome: u32, bytes: &[u8]) -> ! {
    let parent = parent();
    // A failure from here on has no last words.
    PARENT.with(Option::take);
    crate::net::close();
    if wire::send(parent, [outcome.into(), 0], bytes).is_err() {
        let _ = wire::send(parent, [outcome::OUT_OF_MEMORY.into(), 0], &[]);
    }
    // The parent ends it when that delays nothing.
    loop {
        calls::wait(0, Ready::FOREVER);
    }
}

fn parent() -> Address {
    PARENT.with(|parent| parent.unwrap_or_default())
}

/// The parent is whoever speaks first: the first of a kind has no network.
fn receive(packet: &mut [u8]) -> (Numbers, Bytes) {
    loop {
        calls::wait(Ready::PACKET, Ready::FOREVER);
        let Ok((length, envelope)) = calls::receive(packet) else { continue };
        let source = Header::parse(&packet[..length]).map(|(header, _)| header.source);
        let is_parents =
            source.is_some_and(|source| PARENT.with(|parent| *parent.get_or_insert(source) == source));
        // Parsed whoever sent it, so that a rehearsal comes this far.
        match wire::parse(&packet[..length], &envelope) {
            Some(message) if is_parents => return message,
            Some(_) => {}
            None => calls::release(envelope.buffer),
        }
    }
}
