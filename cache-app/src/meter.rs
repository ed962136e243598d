//! Adds up the downloads that one command has under way, and reports their progress.

use crate::origin::pace::Observer;
use parking_lot::Mutex;
use pico_control::cache::Progress;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// The shortest time between two reports of one download.
pub const INTERVAL: Duration = Duration::from_millis(100);

type Report = Box<dyn Fn(Progress) + Send + Sync>;

pub struct Meter {
    report: Report,
    /// A download that ends sooner than this is never reported.
    delay: Duration,
    is_cancelled: AtomicBool,
    totals: Mutex<Totals>,
    last_arrival: Mutex<Option<Instant>>,
}

/// The sum of the transfers since the meter was last idle.
#[derive(Default)]
struct Totals {
    progress: Progress,
    transfers: usize,
    /// `None` until a transfer needs the network.
    next_report: Option<Instant>,
    was_reported: bool,
}

/// One piece of work that may need the network. The meter's download lasts while any of these does.
pub struct Transfer {
    meter: Arc<Meter>,
    /// What this transfer has added to the meter's totals.
    share: Mutex<Progress>,
    /// Every byte that has arrived for it, for others who wait for the same bytes.
    pub arrived: Arc<AtomicU64>,
}

impl Meter {
    pub fn new(delay: Duration, report: impl Fn(Progress) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            report: Box::new(report),
            delay,
            is_cancelled: AtomicBool::new(false),
            totals: Mutex::default(),
            last_arrival: Mutex::default(),
        })
    }

    pub fn begin(self: &Arc<Self>) -> Arc<Transfer> {
        self.totals.lock().transfers += 1;
        Arc::new(Transfer { meter: self.clone(), share: Mutex::default(), arrived: Arc::default() })
    }

    /// Makes each transfer fail as soon as it next hears from its origin.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    /// Whether any of its transfers has had bytes from the network in this long.
    pub fn has_received_within(&self, time: Duration) -> bool {
        self.last_arrival.lock().is_some_and(|last| last.elapsed() < time)
    }

    /// Reports a download whose delay has passed while its origin said nothing.
    pub fn tick(&self) {
        let mut totals = self.totals.lock();
        if totals.next_report.is_some() && !totals.was_reported {
            self.report_if_due(&mut totals);
        }
    }

    fn add(&self, done: u64, total: u64) {
        let mut totals = self.totals.lock();
        totals.progress.done += done;
        totals.progress.total += total;
        self.report_if_due(&mut totals);
    }

    fn report_if_due(&self, totals: &mut Totals) {
        let now = Instant::now();
        if now >= *totals.next_report.get_or_insert(now + self.delay) {
            totals.next_report = Some(now + INTERVAL);
            totals.was_reported = true;
            (self.report)(totals.progress);
        }
    }
}

impl Transfer {
    /// Starts a step of this many bytes, and counts the step before it as complete.
    pub fn expect(&self, bytes: u64) {
        let mut share = self.share.lock();
        let reached = share.done.max(share.total);
        self.meter.add(reached - share.done, reached + bytes - share.total);
        share.done = reached;
        share.total = reached + bytes;
    }

    /// Counts bytes that another transfer has received, and that this one waits for. An error means stop waiting.
    pub fn share_in(&self, bytes: u64) -> io::Result<()> {
        if bytes > 0 {
            let mut share = self.share.lock();
            // Headers and TLS make more bytes arrive than were expected.
            let counted = if share.total == 0 { bytes } else { bytes.min(share.total - share.done) };
            share.done += counted;
            self.meter.add(counted, 0);
        }
        if self.meter.is_cancelled.load(Ordering::Relaxed) {
            return Err(io::Error::other("the download was stopped"));
        }
        Ok(())
    }
}

impl Observer for Transfer {
    fn received(&self, bytes: u64) -> io::Result<()> {
        self.arrived.fetch_add(bytes, Ordering::Relaxed);
        *self.meter.last_arrival.lock() = Some(Instant::now());
        self.share_in(bytes)
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        let share = self.share.get_mut();
        let mut totals = self.meter.totals.lock();
        // What has not arrived by now was fetched by another transfer, or never will be.
        totals.progress.total -= share.total.saturating_sub(share.done);
        totals.transfers -= 1;
        if totals.transfers == 0 {
            let last = std::mem::take(&mut *totals);
            if last.was_reported {
                (self.meter.report)(Progress { finished: true, ..last.progress });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::mpsc::{self, Receiver};

    fn meter(delay: Duration) -> (Arc<Meter>, Receiver<Progress>) {
        let (sender, reports) = mpsc::channel();
        (Meter::new(delay, move |progress| sender.send(progress).unwrap()), reports)
    }

    #[test]
    fn overhead_is_not_counted_past_the_total() {
        let (meter, reports) = meter(Duration::ZERO);
        let transfer = meter.begin();
        transfer.expect(100);
        transfer.received(150).unwrap();
        drop(transfer);
        assert_eq!(reports.try_iter().last(), Some(Progress { done: 100, total: 100, finished: true }));
    }

    #[test]
    fn a_download_lasts_until_its_last_transfer_ends() {
        let (meter, reports) = meter(Duration::ZERO);
        let first = meter.begin();
        let _second = meter.begin();
        first.expect(100);
        drop(first);
        assert_eq!(reports.try_iter().map(|progress| progress.finished).collect::<Vec<_>>(), [false]);
    }

    #[test]
    fn the_next_download_counts_from_zero() {
        let (meter, reports) = meter(Duration::ZERO);
        let first = meter.begin();
        first.expect(100);
        first.received(100).unwrap();
        drop(first);
        let second = meter.begin();
        second.expect(7);
        assert_eq!(reports.try_iter().last(), Some(Progress { done: 0, total: 7, finished: false }));
    }

    #[test]
    fn a_download_within_the_delay_is_not_reported() {
        let (meter, reports) = meter(Duration::from_secs(3600));
        meter.begin().expect(100);
        assert_eq!(reports.try_iter().count(), 0);
    }
}
