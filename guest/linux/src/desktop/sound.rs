//! Sound, for programs that can play through ALSA.
//!
//! ALSA's own plug-ins convert each stream to the shell's format, and write it to a device. A task mixes the streams,
//! and takes from them only as fast as the shell plays, which is what paces the programs.

use super::session::add_file;
use crate::errno::*;
use crate::fs::{File, Inode, OpenFile, WRITABLE};
use crate::wait::Notifier;
use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use linux_raw_sys::general::S_IFCHR;
use pico_os::services::{Client, audio};
use pico_os::tasks;
use pico_os::time::{self, NEVER, SECOND};
use pico_services::audio::{FRAME, RATE};
use zerocopy::IntoBytes;

const CONFIG: &str = r#"pcm.!default {
    type plug
    slave {
        pcm { type file; slave.pcm null; file "/run/picodesk/sound"; format raw }
        format S16_LE; rate 48000; channels 2
    }
    hint { show on; description "Picodesk" }
}
"#;
/// How many bytes a stream holds: 40 ms.
const CAPACITY: usize = RATE as usize / 25 * FRAME;
/// How many frames the shell should still have when it is sent more: 80 ms.
const LEAD: u32 = RATE * 2 / 25;
const STACK_SIZE: u64 = 256 << 10;

struct Mixer {
    services: Client,
    /// A stream that has been closed stays until it has been played.
    streams: RefCell<Vec<Rc<Stream>>>,
    /// Tells of new samples, and of room for more.
    notifier: Notifier,
    has_task: Cell<bool>,
}

type Stream = RefCell<VecDeque<u8>>;

/// The device, opened.
struct Writer {
    stream: Rc<Stream>,
    mixer: Rc<Mixer>,
}

pub fn offer(services: Client) -> Result {
    let mixer = Rc::new(Mixer {
        services,
        streams: RefCell::default(),
        notifier: Notifier::default(),
        has_task: Cell::new(false),
    });
    add_file("/run/picodesk/sound", Inode::device(S_IFCHR | 0o222, 0, Rc::new(move |_: u32| mixer.open())))?;
    add_file("/etc/asound.conf", Inode::text(CONFIG.into()))
}

impl Mixer {
    fn open(self: &Rc<Self>) -> Result<Rc<dyn File>> {
        if !self.has_task.get() {
            let mixer = self.clone();
            tasks::spawn(STACK_SIZE, Box::new(move || mixer.run()))?;
            self.has_task.set(true);
        }
        let stream = Rc::<Stream>::default();
        self.streams.borrow_mut().push(stream.clone());
        Ok(Rc::new(Writer { stream, mixer: self.clone() }))
    }

    fn run(&self) {
        loop {
            let samples = self.mix();
            if samples.is_empty() {
                self.notifier.subscribe();
                tasks::park(NEVER);
                continue;
            }
            self.notifier.notify();
            let bytes = samples.as_bytes();
            // The shell refuses sound until the user has clicked or typed, or if there are no speakers. The program
            // then plays in silence, at its usual pace.
            let frames_to_wait = match audio::play(&self.services, bytes) {
                Ok(queued) => queued.saturating_sub(LEAD),
                Err(_) => (bytes.len() / FRAME) as u32,
            };
            let due = time::now() + u64::from(frames_to_wait) * SECOND / u64::from(RATE);
            while time::now() < due {
                tasks::park(due);
            }
        }
    }

    /// Takes the same length from each stream that has any, and adds them up.
    fn mix(&self) -> Vec<i16> {
        let mut streams = self.streams.borrow_mut();
        let frames_in = |stream: &Rc<Stream>| stream.borrow().len() / FRAME;
        streams.retain(|stream| Rc::strong_count(stream) > 1 || frames_in(stream) > 0);
        let playing = || streams.iter().filter(|stream| frames_in(stream) > 0);
        let length = playing().map(frames_in).min().unwrap_or(0) * FRAME;
        let mut samples = alloc::vec![0i16; length / 2];
        for stream in playing() {
            let bytes: Vec<u8> = stream.borrow_mut().drain(..length).collect();
            for (sum, sample) in samples.iter_mut().zip(bytes.as_chunks().0) {
                *sum = sum.saturating_add(i16::from_le_bytes(*sample));
            }
        }
        samples
    }
}

impl File for Writer {
    fn write(&self, _: &OpenFile, bytes: &[u8]) -> Result<usize> {
        let mut stream = self.stream.borrow_mut();
        require(stream.len() < CAPACITY, EAGAIN)?;
        let count = bytes.len().min(CAPACITY - stream.len());
        stream.extend(&bytes[..count]);
        self.mixer.notifier.notify();
        Ok(count)
    }

    fn readiness(&self) -> u32 {
        if self.stream.borrow().len() < CAPACITY { WRITABLE } else { 0 }
    }

    fn notifier(&self) -> Option<&Notifier> {
        Some(&self.mixer.notifier)
    }
}
