//! What the library OS needs of the layer above it, which knows the program's format and its ABI.

use crate::local::Local;
use pico_abi::Envelope;
use pico_image::listing::Listing;
use pico_sys::Line;

static PERSONALITY: Local<Option<&'static dyn Personality>> = Local::new(None);

pub trait Personality {
    /// The size of the stack that the program and the runtime share.
    fn stack_size(&self) -> u64;

    /// Runs the app. Pages of `code` are fetched as they are touched, and `files` lists what is in `/app`.
    fn run_app(&self, code: &'static [u8], files: Listing<'static>, lines: Lines) -> !;

    /// Runs in a container that another runtime has spawned, which has no image of its own.
    fn run_child(&self, pager: Line, lines: Lines) -> !;

    /// Handles a fault that is not a missing page. If this returns, the fault was the runtime's, and the app ends.
    fn on_fault(&self, fault: &Fault);

    /// Is offered each packet that is not a reply, before the sockets are. It may be called during a page fault, so it
    /// must touch neither the image nor the app's memory.
    fn on_packet(&self, packet: &[u8], envelope: &Envelope) -> Delivery;

    /// Does the work that is due, at each turn of the event loop. Returns when more will be.
    fn poll(&self) -> u64;

    /// Is told of each alarm. That may come at any instruction, so it must touch only atomic state.
    fn on_alarm(&self) {}

    /// Is called first thing in each container that resumes a snapshot.
    fn on_resume(&self);

    /// The entry for the kernel's interrupts, for a program that runs `syscall`. It passes those that it doesn't want
    /// on to [`interrupt_entry`](crate::interrupt_entry).
    fn system_call_trap(&self) -> Option<unsafe extern "C" fn()> {
        None
    }

    /// Is called before a snapshot, to store the memory that the OS doesn't know to hold. An error is the cause for
    /// which there can be no snapshot.
    fn before_snapshot(&self, _segments: &mut dyn SegmentSink) -> Result<(), &'static str> {
        Ok(())
    }

    /// Brings that memory back, in a container that resumes the snapshot. Returns whether it could.
    fn restore_memory(&self, _segments: &mut dyn SegmentSource) -> bool {
        true
    }

    /// Is called afterwards, in each container that goes on.
    fn after_snapshot(&self) {}

    /// Is called as the app ends in good order, while it can still write files.
    fn on_exit(&self) {}

    /// Is told why the container is about to end. If this returns, the shell is told too.
    fn on_fatal(&self, cause: &[u8]);
}

/// Takes the segments of a snapshot that are the personality's own.
pub trait SegmentSink {
    fn put(&mut self, bytes: &[u8]) -> Result<(), &'static str>;
}

/// Gives those segments back, in the same order.
pub trait SegmentSource {
    /// The caller must release the envelope's buffer, which is sealed.
    fn take(&mut self) -> Option<Envelope>;
}

/// An exception of the CPU's.
pub struct Fault {
    pub instruction: u64,
    pub frame_pointer: u64,
    /// The address that could not be reached, if that was the cause.
    pub address: Option<u64>,
}

/// What became of a packet that was offered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// The packet is for someone else.
    Declined,
    /// The packet was taken. Its buffer, if it has one, is still to be released.
    Taken,
    /// The packet was taken, and the receiver now owns its buffer.
    TakenWithBuffer,
}

/// The lines to the shell that a [`Process`](crate::Process) is made from.
pub struct Lines {
    pub(crate) services: Line,
    pub(crate) waits: [Line; 3],
    pub(crate) input: Line,
    pub(crate) output: Line,
    pub(crate) frames: Line,
    pub(crate) events: Line,
}

pub fn set(personality: &'static dyn Personality) {
    PERSONALITY.set(personality);
}

pub fn get() -> Option<&'static dyn Personality> {
    PERSONALITY.get()
}
