//! The snapshot service, for one container. The app may say anything, in any order.

use super::capture::{Capture, TIME_IN_ALL};
use super::helper::Damaged;
use super::reader::Reader;
use super::store::Snapshots;
use crate::lifecycle::Event;
use anyhow::{Context, Result, anyhow};
use pico_abi::{Anchor, BufferId, Error, MAX_PACKET, Service};
use pico_framing::snapshots::{MAX_SEGMENTS, Request};
use pico_framing::{Datagram, Exchange, Refusal, Reply};
use pico_identity::App;
use pico_jail::{Port, Received};
use pico_kernel::{Kernel, PortId, Rights};
use pico_profile_base::snapshots::Slot;
use pico_profile_base::text::one_line;
use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, mpsc};
use std::time::Instant;

/// The most packets that are taken at a time. An honest runtime has fewer requests than this under way.
const BURST: usize = 4;
const MAX_CAUSE: usize = 200;

/// What a snapshot is captured for.
pub enum Purpose {
    /// For later launches to begin from. The app offers it.
    Start,
    Suspend(Slot),
    /// For a capsule.
    Export(ExportSender),
}

pub type ExportSender = mpsc::Sender<Result<Export>>;

pub struct Export {
    pub file: File,
    pub pause: Pause,
}

/// The app stands still, waiting for the reply to its `Done`, until this is dropped.
pub struct Pause {
    port: Arc<Port>,
    exchange: Exchange,
    goes_on: bool,
}

pub struct SnapshotService {
    pub id: PortId,
    /// The release that runs.
    pub release: App,
    kernel: &'static Kernel,
    store: &'static Snapshots,
    port: Arc<Port>,
    is_attached: bool,
    app_key: [u8; 32],
    /// Where a snapshot of this launch's start-up goes.
    start: Slot,
    /// The snapshot that the container resumes, and the segments of it that it has asked for.
    reader: Option<Reader>,
    given: HashSet<u64>,
    has_started: bool,
    has_offered: bool,
    /// The runtime's standing request, which is answered to ask it for a snapshot.
    awaiting: Option<Exchange>,
    /// The snapshots that wait for their turn, each with its deadline.
    wanted: VecDeque<(Purpose, Instant)>,
    capture: Option<(Purpose, Capture)>,
    events: Vec<Event>,
}

impl SnapshotService {
    pub fn new(
        kernel: &'static Kernel,
        store: &'static Snapshots,
        release: App,
        app_key: [u8; 32],
        start: Slot,
        reader: Option<Reader>,
    ) -> Result<Self> {
        let (id, port) = kernel.add_service(Service::SNAPSHOTS, Rights::default())?;
        Ok(Self {
            id,
            release,
            kernel,
            store,
            port: Arc::new(port),
            is_attached: true,
            app_key,
            start,
            reader,
            given: HashSet::new(),
            has_started: false,
            has_offered: false,
            awaiting: None,
            wanted: VecDeque::new(),
            capture: None,
            events: Vec::new(),
        })
    }

    /// Readable when `serve` has work.
    pub fn inbox(&self) -> Option<BorrowedFd<'_>> {
        let [_, inbox] = self.port.channels();
        self.is_attached.then(|| inbox.as_fd())
    }

    /// When `serve` is next due, whether or not a packet comes.
    pub fn deadline(&self) -> Option<Instant> {
        let turn = match (&self.capture, self.wanted.front()) {
            (Some((_, capture)), _) => Some(capture.deadline()),
            (None, Some(_)) if self.awaiting.is_some() => Some(Instant::now()),
            (None, wanted) => wanted.map(|(_, deadline)| *deadline),
        };
        turn.into_iter().chain(self.reader.as_ref().and_then(Reader::idle_at)).min()
    }

    /// Asks the app for a snapshot, after any that is under way.
    pub fn want(&mut self, purpose: Purpose, now: Instant) {
        // An app that is resuming has live state, and is worth waiting for.
        if self.has_started || self.reader.is_some() {
            self.wanted.push_back((purpose, now + TIME_IN_ALL));
        } else {
            self.fail(purpose, anyhow!("it is still starting"));
        }
    }

    /// Answers what the container has asked. Returns what its lifecycle must hear of.
    pub fn serve(&mut self, now: Instant) -> Vec<Event> {
        let mut packet = vec![0; MAX_PACKET];
        for _ in 0..BURST {
            match self.port.receive(&mut packet, false) {
                Ok(received) => self.take(&packet, received),
                Err(error) => {
                    self.is_attached = error == Error::Empty;
                    break;
                }
            }
        }
        if let Some((purpose, _)) = self.capture.take_if(|(_, capture)| capture.deadline() <= now) {
            self.fail(purpose, anyhow!("it does not answer"));
        }
        self.begin_next(now);
        if let Some(reader) = &mut self.reader {
            reader.end_idle_helper(now);
        }
        if self.capture.is_none()
            && self.reader.as_ref().and_then(Reader::idle_at).is_none()
            && self.has_started
        {
            self.store.helpers.prepare();
        }
        std::mem::take(&mut self.events)
    }

    fn take(&mut self, packet: &[u8], Received { length, envelope, file }: Received) {
        if file.is_some() {
            self.port.release(envelope.buffer);
        }
        let Some(datagram) = Datagram::parse(&packet[..length]) else { return };
        let exchange = datagram.exchange;
        let segment = file.filter(|_| envelope.sealed().is_some());
        let served = datagram.decode().and_then(|(request, tail)| match request {
            Request::Await => {
                self.note_await(exchange);
                Ok(())
            }
            Request::Offer => self.accept_offer(exchange),
            Request::Get(number) => self.give(exchange, number),
            Request::Put(number) => self.put(exchange, number, segment),
            Request::Done(anchor) => self.finish(exchange, anchor),
            Request::Abandon => {
                let (purpose, _) = self.capture.take().ok_or(Refusal::Closed)?;
                Err(self.fail(purpose, anyhow!(one_line(&String::from_utf8_lossy(tail), MAX_CAUSE))))
            }
        });
        if let Err(refusal) = served {
            reply::<()>(&self.port, exchange, Err(refusal));
        }
    }

    /// A runtime makes this request just before the app's own code runs, and again after each snapshot. So the first
    /// tells the core that the app has started.
    fn note_await(&mut self, exchange: Exchange) {
        self.awaiting = Some(exchange);
        if !self.has_started {
            self.has_started = true;
            self.events.push(Event::Started);
        }
    }

    /// Each segment is given once, or the app could keep a helper unpacking without end.
    fn give(&mut self, exchange: Exchange, number: u64) -> Result<(), Refusal> {
        if self.given.len() >= MAX_SEGMENTS || !self.given.insert(number) {
            return Err(Refusal::Denied);
        }
        let segment = self.reader.as_mut().ok_or(Refusal::Failed)?.segment(&self.store.helpers, number);
        let lent = segment.and_then(|segment| Ok(self.kernel.lend_file(self.id, segment)?));
        let buffer = lent.map_err(|error| {
            log::warn!("can't give {} a part of its snapshot: {error:#}", self.release.name());
            self.events.extend((!error.is::<Damaged>()).then_some(Event::HelperFailed));
            Refusal::Failed
        })?;
        let sent = self.port.send(&exchange.reply(&Ok(()), &[]), buffer);
        self.port.release(buffer);
        sent.map_err(|_| Refusal::Failed)
    }

    fn accept_offer(&mut self, exchange: Exchange) -> Result<(), Refusal> {
        let has_offered = std::mem::replace(&mut self.has_offered, true);
        if has_offered || self.capture.is_some() || self.store.has_newer_start(self.release.id(), self.start)
        {
            return Err(Refusal::Needless);
        }
        self.begin(exchange, Purpose::Start)
    }

    fn begin_next(&mut self, now: Instant) {
        while self.capture.is_none()
            && let Some((purpose, _)) =
                self.wanted.pop_front_if(|(_, due)| self.awaiting.is_some() || *due <= now)
        {
            let Some(exchange) = self.awaiting else {
                self.fail(purpose, anyhow!("it does not answer"));
                continue;
            };
            if self.begin(exchange, purpose).is_ok() {
                self.awaiting = None;
            }
        }
    }

    /// The reply to `exchange` tells the runtime to send its segments.
    fn begin(&mut self, exchange: Exchange, purpose: Purpose) -> Result<(), Refusal> {
        match self.store.capture(&self.release, &self.app_key) {
            Ok(capture) => self.capture = Some((purpose, capture)),
            Err(error) => return Err(self.fail(purpose, error)),
        }
        reply(&self.port, exchange, Ok(()));
        Ok(())
    }

    fn put(&mut self, exchange: Exchange, number: u64, segment: Option<File>) -> Result<(), Refusal> {
        let (purpose, mut capture) = self.capture.take().ok_or(Refusal::Closed)?;
        let segment = segment.context("it gave something other than a snapshot");
        if let Err(error) = segment.and_then(|segment| capture.put(number, &segment)) {
            return Err(self.fail(purpose, error));
        }
        self.capture = Some((purpose, capture));
        reply(&self.port, exchange, Ok(()));
        Ok(())
    }

    fn finish(&mut self, exchange: Exchange, anchor: Option<Anchor>) -> Result<(), Refusal> {
        let (purpose, capture) = self.capture.take().ok_or(Refusal::Closed)?;
        let pause = Pause { port: self.port.clone(), exchange, goes_on: true };
        let draft = capture.finish(&self.release, anchor);
        let kept = draft.and_then(|draft| match &purpose {
            Purpose::Start => self.store.keep(draft, &self.release, self.start),
            Purpose::Suspend(slot) => {
                self.store.keep(draft, &self.release, *slot)?;
                pause.end_app();
                self.events.push(Event::Captured(Ok(())));
                Ok(())
            }
            Purpose::Export(sender) => {
                // If the asker has gone, the app goes on at once.
                let _ = sender.send(Ok(Export { file: draft.file.try_clone()?, pause }));
                Ok(())
            }
        });
        if let Err(error) = kept {
            self.fail(purpose, error);
        }
        Ok(())
    }

    /// Tells whoever wanted a snapshot that there is none. Returns what to tell the container.
    fn fail(&mut self, purpose: Purpose, error: anyhow::Error) -> Refusal {
        match purpose {
            Purpose::Start => {
                log::info!("no snapshot of the start-up of {} is kept: {error:#}", self.release.name())
            }
            Purpose::Suspend(_) => self.events.push(Event::Captured(Err(format!("{error:#}")))),
            Purpose::Export(sender) => drop(sender.send(Err(error))),
        }
        Refusal::Failed
    }
}

impl Pause {
    fn end_app(mut self) {
        self.goes_on = false;
        drop(self);
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        reply(&self.port, self.exchange, Ok(self.goes_on));
    }
}

fn reply<T: serde::Serialize>(port: &Port, exchange: Exchange, reply: Reply<T>) {
    // This fails only if the container has gone, or doesn't read its replies.
    let _ = port.send(&exchange.reply(&reply, &[]), BufferId::NONE);
}
