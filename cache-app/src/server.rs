//! Answers containers. What is at hand goes out at once; anything slow is a job, one at a time for each.

use crate::Cache;
use crate::fault::{Fault, Result};
use crate::release::Release;
use crate::store::PartKey;
use pico_abi::{Address, BufferId, Envelope, Header};
use pico_image::proof::LEAF;
use pico_image::{Part, Role};
use pico_services::cache::{Extent, HEARTBEAT_SECONDS, PORT, Request};
use pico_services::{Datagram, Exchange, Refusal, Reply};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

const HEARTBEAT: Duration = Duration::from_secs(HEARTBEAT_SECONDS);
/// A part up to this long is sent whole, unless that would fetch on-demand files.
pub const SMALL_PART: u64 = 1 << 20;
/// The longest range that is sent on its own.
const MAX_EXTENT: u64 = 8 << 20;
/// The most that is read ahead among on-demand files, since what follows may be a file that is never wanted.
const MAX_AHEAD_ON_DEMAND: u64 = 1 << 20;
/// After this many requests for ranges, the whole part is brought into memory, if the disk has it.
const MISSES: u32 = 8;

#[derive(Default)]
pub struct Server(HashMap<ReaderId, Reader>);

/// An app goes on while it waits for its font, so those requests have a reader of their own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ReaderId {
    address: Address,
    is_for_font: bool,
}

#[derive(Default)]
struct Reader {
    /// The request that awaits the job, and when it must be told to ask again.
    waiting: Option<(PendingRead, Instant)>,
    busy: bool,
    /// Why the last job failed, if nobody has heard yet.
    fault: Option<Fault>,
    misses: u32,
    /// It began before its files were here. Checking them whole would stop it for a while, so it goes on by ranges until
    /// those have cost it about as much.
    began_early: bool,
    /// The bytes of its files that it has been sent in ranges.
    sent_in_ranges: u64,
    /// Whether a whole part has been put together for it in the background.
    is_promised: bool,
    /// The last range sent, to notice a reader that goes straight on.
    last: Range<u64>,
}

#[derive(Clone)]
struct PendingRead {
    exchange: Exchange,
    release: Arc<Release>,
    role: Role,
    range: Range<u64>,
}

type Job = Box<dyn FnOnce(&Cache) -> Result + Send>;

impl Cache {
    pub(crate) fn handle_packet(&'static self, packet: &[u8], envelope: &Envelope) {
        if envelope.is_gone() {
            let gone = Header::parse(packet).map(|(header, _)| header.source);
            return self.server.lock().0.retain(|id, _| Some(id.address) != gone);
        }
        let Some(datagram) = Datagram::parse(packet).filter(|datagram| datagram.exchange.port == PORT) else {
            return;
        };
        let (exchange, app) = (datagram.exchange, envelope.sender.0);
        let find = |hash: &[u8; 32]| {
            let active = self.active.lock();
            let mut own = active.values().filter(|release| release.running && release.app == app);
            own.find_map(|release| Some((release.clone(), release.part(hash)?.clone())))
        };
        match datagram.decode().map(|(request, _)| request) {
            Ok(Request::Read { part, offset, length }) if let Some((release, part)) = find(&part) => {
                let end = offset.saturating_add(length);
                if offset >= end || end > part.id.length {
                    return self.refuse(
                        exchange,
                        Refusal::Failed,
                        "the app asked for bytes that are not in its image",
                    );
                }
                self.serve(
                    &mut self.server.lock(),
                    PendingRead { exchange, release, role: part.role, range: offset..end },
                );
            }
            Ok(Request::Reject { part }) if let Some((release, part)) = find(&part) => {
                let mut server = self.server.lock();
                let id = ReaderId { address: exchange.from, is_for_font: part.role == Role::Font };
                let reader = server.0.entry(id).or_default();
                if !reader.busy {
                    self.start_job(reader, id, Box::new(move |cache| cache.heal(&release, &part)));
                }
                self.reply(exchange, &Ok(()), &[], BufferId::NONE);
            }
            Ok(Request::Remember { buffer, mac }) => {
                self.buffers.lock().remember(BufferId(buffer), app, mac);
                self.reply(exchange, &Ok(()), &[], BufferId::NONE);
            }
            Ok(_) => {
                self.refuse(exchange, Refusal::Failed, "the app asked for a part that is not in its image")
            }
            Err(refusal) => self.refuse(exchange, refusal, ""),
        }
    }

    /// Tells those who have waited long to ask again, and returns how long until the next must be told.
    pub(crate) fn heartbeat(&self) -> Option<Duration> {
        let mut server = self.server.lock();
        let now = Instant::now();
        for (read, _) in
            server.0.values_mut().filter_map(|reader| reader.waiting.take_if(|(_, due)| *due <= now))
        {
            read.release.meter.tick();
            self.refuse(read.exchange, Refusal::Later, "");
        }
        server.0.values().filter_map(|reader| Some(reader.waiting.as_ref()?.1 - now)).min()
    }

    fn serve(&'static self, server: &mut Server, read: PendingRead) {
        let exchange = read.exchange;
        let id = ReaderId { address: exchange.from, is_for_font: read.role == Role::Font };
        let reader = server.0.entry(id).or_default();
        // A job's end calls this again, and keeps the time that the request first came.
        let due = reader
            .waiting
            .take()
            .filter(|(old, _)| old.exchange == exchange)
            .map_or(Instant::now() + HEARTBEAT, |(_, due)| due);
        if !reader.busy {
            match reader.fault.take().map_or_else(|| self.answer(reader, &read), Err) {
                Ok(None) => return,
                Ok(Some(job)) => self.start_job(reader, id, job),
                Err(Fault::Trouble(cause)) => {
                    if let Some(part) = read.release.manifest.part(read.role)
                        && read.range.end > read.release.required_length(part)
                    {
                        *read.release.slot(part).awaited.lock() = Some(read.range.clone());
                    }
                    return self.refuse(exchange, Refusal::Later, &cause);
                }
                Err(Fault::Wrong(cause)) => return self.refuse(exchange, Refusal::Failed, &cause),
            }
        }
        reader.waiting = Some((read, due));
    }

    /// Replies, or returns the job that must be done first.
    fn answer(&'static self, reader: &mut Reader, read: &PendingRead) -> Result<Option<Job>> {
        let release = read.release.clone();
        let asked = &read.range;
        let Some(part) = release.manifest.part(read.role).cloned() else { return Ok(None) };
        let key = PartKey::from(&part);
        if matches!(part.role, Role::Startup(_)) && self.has_required(&release)? {
            self.refuse(read.exchange, Refusal::Needless, "");
            return Ok(None);
        }
        reader.began_early |= matches!(part.role, Role::Startup(_));
        // Locked until it is sent, so that it can't be released first.
        let mut buffers = self.buffers.lock();
        if let Some(found) = buffers.get(key, asked.end, &release.app) {
            self.reply(read.exchange, &Ok(Extent { offset: 0, mac: found.mac }), found.proof, found.id);
            return Ok(None);
        }
        drop(buffers);
        if !reader.began_early
            && let Some(length) = self.mappable_length(&release, &part)?.filter(|&length| asked.end <= length)
        {
            return Ok(Some(Box::new(move |cache| cache.load_first(&release, &part, length))));
        }
        let start = asked.start - asked.start % LEAF;
        let required = release.required_length(&part);
        if !reader.is_promised
            && reader.sent_in_ranges >= required / 2
            && let Some(length) = self.mappable_length(&release, &part)?
        {
            self.promise(reader, &release, &part, length);
        }
        let is_small = part.id.length <= SMALL_PART
            && (required == part.id.length || self.store.lock().is_whole(key)?);
        let is_wanted_whole =
            is_small || asked.end - asked.start > MAX_EXTENT || *asked == (0..part.id.length);
        let is_due = reader.misses >= MISSES
            && self.has_memory_for(part.id.length)
            && self.store.lock().is_whole(key)?
            && !(reader.began_early && self.mappable_length(&release, &part)?.is_some());
        // A reader that goes straight on will want it all. One that jumps about needn't wait for the rest.
        if is_wanted_whole || is_due && start == reader.last.end {
            return Ok(Some(Box::new(move |cache| {
                let mut fault = release.slot(&part).prefetch.lock();
                fault.take().map_or_else(|| cache.load(&release, &part), Err)
            })));
        } else if is_due && !reader.is_promised {
            self.promise(reader, &release, &part, part.id.length);
        }
        let ahead = if start == reader.last.end {
            (2 * (reader.last.end - reader.last.start)).min(MAX_EXTENT)
        } else {
            0
        };
        let horizon = if start < required { required } else { start + MAX_AHEAD_ON_DEMAND };
        let range =
            start..asked.end.max(horizon.min(start + ahead)).next_multiple_of(LEAF).min(part.id.length);
        let least = start..asked.end.next_multiple_of(LEAF).min(part.id.length);
        if let Some(plan) = self.plan_at_hand(&release, &part)? {
            for range in [range.clone(), least] {
                let Some(buffer) = self.assemble(&plan, range.clone(), part.role)? else { continue };
                let hashes = plan.prove(part.id.length, &range);
                self.reply(read.exchange, &Ok(Extent { offset: start, mac: None }), &hashes, buffer);
                self.port.release(buffer);
                if part.role == Role::Files {
                    reader.began_early = true;
                    reader.sent_in_ranges += range.end - range.start;
                }
                (reader.misses, reader.last) = (reader.misses.saturating_add(1), range);
                return Ok(None);
            }
        }
        Ok(Some(Box::new(move |cache| cache.download(&release, &part, range).map(drop))))
    }

    /// Puts the first `length` bytes of a part in memory, in the background. The reader gets them at a later request.
    fn promise(&'static self, reader: &mut Reader, release: &Arc<Release>, part: &Part, length: u64) {
        reader.is_promised = true;
        let release = release.clone();
        let part = part.clone();
        std::thread::spawn(move || {
            if let Err(fault) = self.load_first(&release, &part, length) {
                log::warn!("an app goes on reading its image in ranges: {fault}");
            }
        });
    }

    fn start_job(&'static self, reader: &mut Reader, id: ReaderId, job: Job) {
        reader.busy = true;
        std::thread::spawn(move || {
            let fault = job(self).err();
            let mut server = self.server.lock();
            let Some(reader) = server.0.get_mut(&id) else { return };
            (reader.busy, reader.fault) = (false, fault);
            if let Some((read, _)) = reader.waiting.clone() {
                self.serve(&mut server, read);
            }
        });
    }

    /// Drops whatever of a part may be damaged, so that the next request fetches it afresh.
    fn heal(&self, release: &Release, part: &Part) -> Result {
        self.unload(|key| key == part.into());
        let Some(plan) = self.plan_at_hand(release, part)? else { return Ok(()) };
        self.store.lock().scrub(&plan.recipe.chunks).map(drop)
    }

    fn refuse(&self, exchange: Exchange, refusal: Refusal, cause: &str) {
        self.reply(
            exchange,
            &Reply::<()>::Err(refusal),
            &cause.as_bytes()[..cause.floor_char_boundary(512)],
            BufferId::NONE,
        );
    }

    fn reply<T: serde::Serialize>(
        &self,
        exchange: Exchange,
        reply: &Reply<T>,
        tail: &[u8],
        buffer: BufferId,
    ) {
        let sent = self.port.send(&exchange.reply(reply, tail), buffer);
        // Any other failure means that the container has gone, or doesn't read its replies.
        if sent == Err(pico_abi::Error::Limit) {
            self.refuse(exchange, Refusal::Failed, "the app holds more buffers than its limit");
        }
    }
}
