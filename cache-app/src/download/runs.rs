//! Fetches runs of chunks from packs: neighbours in one request, several requests at once, and none twice.

use crate::Cache;
use crate::fault::{Fault, Result};
use crate::origin::CONNECTIONS;
use crate::release::{Plan, Release};
use crate::store::PartKey;
use parking_lot::{Condvar, Mutex};
use pico_image::recipe::Run;
use pico_image::{Hash, Object};
use std::collections::{HashSet, VecDeque};
use std::ops::Range;
use std::sync::atomic::Ordering;

/// The sizes of a request. In the background they are the smallest, so that a page fault never waits long.
const REQUEST: Range<u64> = 1 << 20..8 << 20;

pub struct Missing {
    pub run: Run,
    pub unpacked: u64,
    pack: Object,
    chunks: Range<usize>,
}

/// What some thread is fetching now. Others that want the same wait, then look at the disk again.
#[derive(Default)]
pub struct InFlight {
    claims: Mutex<HashSet<Claim>>,
    released: Condvar,
}

/// A run is claimed at its origin, so that a host that stalls can't hold up another's copy of it.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Claim {
    Part(String, PartKey),
    Run(String, Hash, u32),
}

pub struct Turn<'a>(&'a InFlight, Vec<Claim>);

impl InFlight {
    /// With no origin, the turn is to assemble the part; with one, to fetch its recipe.
    pub fn take_turn(&self, origin: &str, part: PartKey) -> Turn<'_> {
        self.claim(vec![Claim::Part(origin.into(), part)])
    }

    fn claim(&self, wanted: Vec<Claim>) -> Turn<'_> {
        let mut claims = self.claims.lock();
        self.released.wait_while(&mut claims, |claims| wanted.iter().any(|claim| claims.contains(claim)));
        claims.extend(wanted.iter().cloned());
        Turn(self, wanted)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.claims.lock().retain(|claim| !self.1.contains(claim));
        self.0.released.notify_all();
    }
}

impl Cache {
    /// The runs that hold a chunk of the range which the disk lacks.
    pub(super) fn missing_runs(&self, plan: &Plan, range: Range<u64>) -> Result<VecDeque<Missing>> {
        let mut lacking = vec![false; plan.recipe.chunks.len()];
        let store = self.store.lock();
        for (index, chunk, _) in plan.pieces(range) {
            lacking[index] = store.find(chunk)?.is_none();
        }
        let runs = plan.recipe.run_chunks().filter(|(_, chunks)| lacking[chunks.clone()].contains(&true));
        let describe = |(&run, chunks): (&Run, Range<usize>)| {
            let unpacked =
                plan.recipe.chunks[chunks.clone()].iter().map(|chunk| u64::from(chunk.length)).sum();
            Missing { run, unpacked, pack: plan.recipe.packs[run.pack as usize], chunks }
        };
        Ok(runs.map(describe).collect())
    }

    pub(super) fn fetch_runs(&self, release: &Release, plan: &Plan, runs: &mut VecDeque<Missing>) -> Result {
        let total: u64 = runs.iter().map(|missing| u64::from(missing.run.size)).sum();
        self.count(release, 0, total);
        let size = if release.running {
            total.div_ceil(CONNECTIONS as u64).clamp(REQUEST.start, REQUEST.end)
        } else {
            REQUEST.start
        };
        let workers = CONNECTIONS.min(runs.len());
        let queue = Mutex::new(runs);
        let work = || loop {
            let request = self.next_request(release, &mut queue.lock(), size);
            if request.is_empty() {
                return Ok(());
            }
            self.fetch_request(release, plan, request).inspect_err(|_| queue.lock().clear())?;
        };
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..workers).map(|_| scope.spawn(work)).collect();
            others.into_iter().fold(work(), |result, other| result.and(other.join().unwrap_or(Ok(()))))
        })
    }

    /// Neighbouring runs of about `size` in all; from an origin that sends whole packs anyway, all of one pack's.
    fn next_request(&self, release: &Release, queue: &mut VecDeque<Missing>, size: u64) -> Vec<Missing> {
        let mut request: Vec<Missing> = queue.pop_front().into_iter().collect();
        let takes_ranges = self.client.takes_ranges(&release.origin);
        while let Some((first, last)) = request.first().zip(request.last())
            && let Some(next) = queue.pop_front_if(|next| {
                let (start, end) = (next.run.range().start, last.run.range().end);
                let joins = if takes_ranges {
                    start == end && end - first.run.range().start < size
                } else {
                    start >= end
                };
                next.pack == last.pack && joins
            })
        {
            request.push(next);
        }
        request
    }

    fn fetch_request(&self, release: &Release, plan: &Plan, request: Vec<Missing>) -> Result {
        let claim =
            |missing: &Missing| Claim::Run(release.origin.clone(), missing.pack.hash, missing.run.offset);
        let _turn = self.in_flight.claim(request.iter().map(claim).collect());
        let mut needed = Vec::new();
        for missing in request {
            let store = self.store.lock();
            if plan.recipe.chunks[missing.chunks.clone()]
                .iter()
                .all(|chunk| store.find(chunk).is_ok_and(|found| found.is_some()))
            {
                drop(store);
                self.count(release, missing.run.size.into(), 0);
            } else {
                needed.push(missing);
            }
        }
        let Some(first) = needed.first() else { return Ok(()) };
        let pieces: Vec<_> = needed.iter().map(|missing| missing.run.range()).collect();
        self.client.get_pieces(&release.origin, &first.pack, &pieces, &mut |index, frame| {
            let taken = self.take_run(plan, &needed[index], &frame)?;
            self.count(release, if taken { frame.len() as u64 } else { 0 }, 0);
            if release.dismissed.load(Ordering::Relaxed) {
                Err(Fault::Trouble("the download was stopped".into()))
            } else {
                Ok(taken)
            }
        })
    }

    /// Stores a run's chunks, if they are the ones that the recipe names.
    fn take_run(&self, plan: &Plan, missing: &Missing, frame: &[u8]) -> Result<bool> {
        // The recipe's length is all that a frame may unpack to.
        let Ok(bytes) = zstd::bulk::decompress(frame, missing.unpacked as usize) else { return Ok(false) };
        let (chunks, mut rest) = (&plan.recipe.chunks[missing.chunks.clone()], bytes.as_slice());
        let contents = chunks.iter().map(|chunk| {
            rest.split_off(..chunk.length as usize).filter(|content| blake3::hash(content) == chunk.hash)
        });
        let Some(contents) = contents.collect::<Option<Vec<_>>>() else { return Ok(false) };
        self.store.lock().add_chunks(chunks.iter().zip(contents)).map(|()| true)
    }
}
