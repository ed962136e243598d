//! The child's end: a zygote's life, and that of each child that starts from its snapshot.

use super::message::{self, Bytes, Head, Message};
use crate::app::App;
use crate::memory::{Limiter, Memory, OutBuffer};
use alloc::vec::Vec;
use core::convert::Infallible;
use core::mem::ManuallyDrop;
use pico_abi::{Address, BufferId, Header, MAX_PACKET, Ready};
use pico_os::memory::{FAULT_AROUND, layout};
use pico_os::stdio::RecentOutput;
use pico_os::time::NEVER;
use pico_os::{Errno, Local, Result, net, snapshot};
use pico_services::children::outcome;
use pico_sys::calls;
use wasmtime::{Error, Instance, Store};

/// The function that does nothing.
const NO_FUNCTION: u64 = 0;

static CHILD: Child =
    Child { parent: Local::new(None), input: Local::new(None), printed: Local::new(RecentOutput::new()) };

/// A crash may come while one field is in use, and then needs the others. So each is a cell.
struct Child {
    /// `None` in a container that is no child.
    parent: Local<Option<Address>>,
    /// `None` until the call has come.
    input: Local<Option<Bytes>>,
    /// What goes to the parent with word of a crash.
    printed: Local<RecentOutput>,
}

/// What a zygote is told first.
pub struct Orders {
    pub code: BufferId,
    pub code_length: u64,
    setup_function: u64,
    memory_limit: u64,
    /// Room to receive in, which is kept so that a call allocates none.
    packet: Vec<u8>,
}

pub fn is_child() -> bool {
    CHILD.parent.get().is_some()
}

pub fn receive_orders() -> wasmtime::Result<Orders> {
    let mut packet = alloc::vec![0; MAX_PACKET];
    let Message { head, bytes } = receive(&mut packet);
    let Bytes::Sealed(code) = bytes else { return Err(Error::msg("no code came")) };
    // The pager holds the buffer from now on.
    let code = ManuallyDrop::new(code);
    Ok(Orders {
        code: code.buffer,
        code_length: code.length,
        setup_function: head.subject,
        memory_limit: head.memory_limit,
        packet,
    })
}

/// Runs the set-up, and sends the parent a snapshot. In each child that starts from that, goes on to serve one call.
pub fn serve(
    mut orders: Orders,
    store: &mut Store<App>,
    instantiate: impl FnOnce(&mut Store<App>) -> wasmtime::Result<Instance>,
) -> wasmtime::Result<Infallible> {
    store.data_mut().limiter = Limiter::new(orders.memory_limit);
    let instance = instantiate(store).inspect_err(|_| end_if_out_of_memory(store))?;
    let entry = instance.get_typed_func::<u32, ()>(&mut *store, "pico_child_run")?;
    let mut run =
        |function: u64| entry.call(&mut *store, function as u32).inspect_err(|_| end_if_out_of_memory(store));
    run(orders.setup_function)?;
    if let Some(template) = snapshot::capture_template().map_err(Error::msg)? {
        message::send_buffer(parent(), Head::about(outcome::RETURNED), template)?;
        calls::exit(0);
    }

    // While it waits, the child rehearses, so as to touch the pages that the call will.
    run(NO_FUNCTION)?;
    message::send(pico_sys::address(), Head::about(0), &[0])?;
    for page in layout::code().step_by(FAULT_AROUND) {
        // SAFETY: all of the runtime's code is mapped.
        unsafe { (page as *const u8).read_volatile() };
    }

    let call = receive(&mut orders.packet);
    CHILD.input.set(call.bytes);
    run(call.head.subject)?;
    answer(outcome::RETURNED, &[])
}

/// Gives the app the input of its call, which is empty before the call has come.
pub fn input(memory: &mut Memory<'_>, out: OutBuffer) -> Result {
    if !is_child() {
        return Err(Errno::NOTSUP);
    }
    CHILD.input.with(|input| match input {
        Some(bytes) => bytes.give(memory, out),
        None => memory.give(out, &[]),
    })
}

/// Ends the call with a result. Before the call has come, it returns and does nothing.
pub fn output(bytes: &[u8]) -> Result {
    if !is_child() {
        return Err(Errno::NOTSUP);
    }
    if CHILD.input.with(|input| input.is_some()) {
        answer(outcome::RETURNED, bytes);
    }
    Ok(())
}

pub fn print(bytes: &[u8]) {
    CHILD.printed.with(|printed| printed.push(bytes));
}

/// Tells the parent of a crash. It returns only if this is no child.
pub fn on_fatal(cause: &[u8]) {
    if is_child() {
        let mut text = CHILD.printed.with(RecentOutput::take);
        text.extend_from_slice(cause);
        answer(outcome::CRASHED, &text);
    }
}

fn end_if_out_of_memory(store: &Store<App>) {
    if store.data().limiter.has_refused {
        answer(outcome::OUT_OF_MEMORY, &[]);
    }
}

fn answer(outcome: u32, bytes: &[u8]) -> ! {
    // With the parent forgotten, a failure from here on can't answer a second time.
    let parent = CHILD.parent.with(Option::take).unwrap_or_default();
    net::close();
    if message::send(parent, Head::about(outcome), bytes).is_err() {
        // If this fails too, the call runs out of time. A child has no log to say so in.
        let _ = message::send(parent, Head::about(outcome::OUT_OF_MEMORY), &[]);
    }
    // The parent kills this container when that delays nothing.
    loop {
        calls::wait(0, NEVER);
    }
}

fn parent() -> Address {
    CHILD.parent.get().unwrap_or_default()
}

/// Waits for a message from the parent. That is whoever speaks first, since a zygote has no network.
fn receive(buffer: &mut [u8]) -> Message {
    loop {
        calls::wait(Ready::PACKET, NEVER);
        let Ok((length, envelope)) = calls::receive(buffer) else { continue };
        let packet = &buffer[..length];
        let is_parents = Header::parse(packet).is_some_and(|(header, _)| {
            CHILD.parent.with(|parent| *parent.get_or_insert(header.source) == header.source)
        });
        // It is parsed whoever sent it, so that a rehearsal comes this far.
        match message::parse(packet, &envelope) {
            Some(message) if is_parents => return message,
            Some(_) => {}
            None => calls::release(envelope.buffer),
        }
    }
}
