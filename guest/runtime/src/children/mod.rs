//! The `pico` imports that run a function in a child container. `docs/children.md` describes them.

mod family;
mod inside;
mod pool;
mod wire;

pub use inside::{is_child, last_words, print, serve};

use crate::app::App;
use crate::chores;
use crate::local::Local;
use crate::wasm_memory::{Memory, Result, define};
use family::{Ending, Family};
use pico_abi::{Address, Envelope, Error, Header, Ready};
use pico_services::children::{Terms, outcome};
use pico_services::files::Errno;
use pool::Pool;
use wasmtime::Linker;
use wire::Bytes;

/// The most calls whose results the app has yet to take.
const MAX_CALLS: usize = 256;
/// The least time for loading the module and running `setup`, in nanoseconds.
const SETUP_TIME: u64 = 20_000_000_000;

static ADDRESS: Local<Address> = Local::new(Address([0; 16]));
/// Work on it must not touch the app's memory: a packet that came during a fault would be lost.
static FAMILY: Local<Option<Family>> = Local::new(None);

pub fn link(linker: &mut Linker<App>, wanted: &[&str]) -> wasmtime::Result<()> {
    define!(linker, wanted, "pico", |app, memory| {
        child_prepare(terms: u32) => {
            let terms = memory.get(terms, 0)?;
            prepare(terms)?.map_err(|_| Errno::CANCELED)?;
            with(|family| family.pool(terms).map(Pool::top_up));
            Ok(())
        };
        child_start(terms: u32, function: u32, bytes: u32, length: u32, out: u32) => {
            let call = start(memory.get(terms, 0)?, function, memory.bytes(bytes, length)?)?;
            memory.set(out, &call)
        };
        child_wait(call: u32, timeout: i64, bytes: u32, capacity: u32, length: u32, outcome: u32) => {
            let ending = wait(call, chores::deadline(timeout))?;
            let given = memory.set(outcome, &ending.0).and_then(|()| give(&ending.1, memory, [bytes, capacity, length]));
            given.inspect_err(|_| with(|family| family.put_back(call, ending)))
        };
        child_cancel(call: u32) => with(|family| family.runs(call).ok_or(Errno::NOENT).map(|_| drop(family.take(call))));
        child_input(bytes: u32, capacity: u32, length: u32) => inside::input(memory, bytes, capacity, length);
        child_output(bytes: u32, length: u32) => inside::output(memory.bytes(bytes, length)?);
    });
    Ok(())
}

/// Call it again in each new container.
pub fn set_address(address: Address) {
    ADDRESS.with(|own| *own = address);
    FAMILY.if_free(Family::rejoin);
}

pub fn address() -> Address {
    ADDRESS.with(|own| *own)
}

/// `None` if the packet is no child's; or else whether its buffer was kept.
pub fn on_packet(packet: &[u8], envelope: &Envelope) -> Option<bool> {
    FAMILY.if_free(|family| family.hear(Header::parse(packet)?.0.source, packet, envelope))?
}

/// Returns when it must next be called.
pub fn attend() -> u64 {
    FAMILY.if_free(Family::attend).unwrap_or(Ready::FOREVER)
}

fn with<R>(work: impl FnOnce(&mut Family) -> R) -> R {
    FAMILY.with(|family| work(family.get_or_insert_default()))
}

/// Makes sure that there is a snapshot for these terms. The inner error is how the attempt ended.
fn prepare(terms: Terms) -> Result<core::result::Result<(), Ending>> {
    if is_child() {
        return Err(Errno::ACCES);
    } else if terms.allow >= 2 * Terms::NETWORK {
        return Err(Errno::INVAL);
    } else if with(|family| family.pool(terms).is_some()) {
        return Ok(Ok(()));
    }
    chores::start_alarms();
    let founder = with_room(|| pool::found(terms))?;
    let call = with(|family| family.begin(founder, Terms { time: terms.time.max(SETUP_TIME), ..terms }));
    Ok(match wait(call, Ready::FOREVER)? {
        (outcome::RETURNED, snapshot) => {
            let pool = Pool::new(terms, snapshot).map_err(errno)?;
            with(|family| family.add_pool(pool));
            Ok(())
        }
        ending => Err(ending),
    })
}

fn start(terms: Terms, function: u32, input: &[u8]) -> Result<u32> {
    if with(|family| family.calls() >= MAX_CALLS) {
        return Err(Errno::AGAIN);
    }
    let ending = match prepare(terms)? {
        Ok(()) if input.len() as u64 > terms.memory => family::bare(outcome::OUT_OF_MEMORY),
        Ok(()) => match with_room(|| with(|family| family.pool(terms).map(Pool::take).transpose()))? {
            Some(child) => {
                let call = with(|family| family.begin(child, terms));
                let sent = wire::send(child, [function.into(), 0], input);
                return sent
                    .map(|()| call)
                    .map_err(errno)
                    .inspect_err(|_| _ = with(|family| family.take(call)));
            }
            None => family::bare(outcome::INTERRUPTED),
        },
        Err(ending) => ending,
    };
    Ok(with(|family| family.fail(ending)))
}

/// Tries once more, after the children that no call needs have gone.
fn with_room<T>(mut spawn: impl FnMut() -> core::result::Result<T, Error>) -> Result<T> {
    match spawn() {
        Err(Error::Limit) if with(Family::make_room) => {
            chores::wait_until(Ready::FOREVER, || !with(|family| family.has_dying()));
            spawn()
        }
        outcome => outcome,
    }
    .map_err(errno)
}

fn wait(call: u32, deadline: u64) -> Result<Ending> {
    with(|family| family.runs(call)).ok_or(Errno::NOENT)?;
    with(|family| family.is_waiting = true);
    let has_ended = chores::wait_until(deadline, || with(|family| family.runs(call)) != Some(true));
    with(|family| {
        family.is_waiting = false;
        has_ended.then(|| family.take(call)).flatten().ok_or(Errno::AGAIN)
    })
}

/// Writes their length, and then them if they fit.
fn give(bytes: &Bytes, memory: &mut Memory<'_>, [address, capacity, length]: [u32; 3]) -> Result {
    let size = u32::try_from(bytes.len()).map_err(|_| Errno::FBIG)?;
    memory.set(length, &size)?;
    let out = if size > capacity { Err(Errno::NOBUFS) } else { memory.bytes_mut(address, size) }?;
    bytes.copy_to(out).map_err(errno)
}

fn errno(error: Error) -> Errno {
    match error {
        Error::Limit => Errno::AGAIN,
        Error::Unsupported => Errno::NOTSUP,
        _ => Errno::IO,
    }
}
