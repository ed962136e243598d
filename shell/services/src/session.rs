//! The session service: it gives an app its arguments and environment, and takes its runtime's reports.

use crate::observer::{Notice, Observer};
use pico_client::ending::ExitReport;
use pico_profile::text;
use pico_services::MAX_TAIL;
use pico_services::session::{Report, Setup};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant};

/// An app can't fill a terminal or a log with notices faster than this.
const NOTICE_INTERVAL: Duration = Duration::from_secs(1);

pub struct Session<'a> {
    pub setup: Setup,
    /// The arguments and then the environment, each ending with a NUL.
    strings: Vec<u8>,
    observer: &'a dyn Observer,
    pub exit_report: ExitReport,
    is_listening: bool,
    has_finished: bool,
    /// When the app last said that it was held up.
    last_delay: Option<Instant>,
}

impl<'a> Session<'a> {
    pub fn new(
        arguments: &[OsString],
        environment: &[OsString],
        flags: u32,
        observer: &'a dyn Observer,
    ) -> Self {
        let mut strings = Vec::new();
        for string in arguments.iter().chain(environment) {
            strings.extend_from_slice(string.as_bytes());
            strings.push(0);
        }
        Self {
            setup: Setup { arguments: arguments.len() as u32, length: strings.len() as u32, flags },
            strings,
            observer,
            exit_report: ExitReport::default(),
            is_listening: false,
            has_finished: false,
            last_delay: None,
        }
    }

    /// As much of the strings as fits in one reply.
    pub fn strings_from(&self, offset: u32) -> &[u8] {
        let rest = self.strings.get(offset as usize..).unwrap_or_default();
        &rest[..rest.len().min(MAX_TAIL)]
    }

    /// Passes a report on to the observer. One that marks a step in the app's life counts only once.
    pub fn take_report(&mut self, report: Report, words: &str) {
        match report {
            Report::Started if !self.exit_report.started => {
                self.exit_report.started = true;
                self.observer.notify(Notice::Started);
            }
            Report::Listening if !self.is_listening => {
                self.is_listening = true;
                self.observer.notify(Notice::Listening);
                self.settle();
            }
            Report::Finished(status) if !self.has_finished => {
                self.has_finished = true;
                self.observer.notify(Notice::Finished(status));
            }
            Report::Started | Report::Listening | Report::Finished(_) => {}
            Report::Refused | Report::Trapped | Report::BadData(_) | Report::WrongData | Report::WrongCpu => {
                if report == Report::WrongData {
                    log::info!("a snapshot doesn't fit this launch: {}", text::one_line(words, 512));
                }
                self.exit_report.last_words = Some((report, words.into()));
            }
            Report::Waiting => {
                self.report_delay(Notice::Waiting(Some(text::one_line(words, 512))), Instant::now())
            }
            Report::DataBusy => self.report_delay(Notice::DataBusy, Instant::now()),
            Report::Resumed => self.observer.notify(Notice::Waiting(None)),
        }
    }

    /// Notes that the app's start-up is over.
    pub fn settle(&mut self) {
        if !self.exit_report.settled {
            self.exit_report.settled = true;
            self.observer.notify(Notice::Settled);
        }
    }

    fn report_delay(&mut self, notice: Notice, now: Instant) {
        if self.last_delay.is_none_or(|last| now - last >= NOTICE_INTERVAL) {
            self.last_delay = Some(now);
            self.observer.notify(notice);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use pico_services::session::Stream;
    use std::sync::atomic::{AtomicUsize, Ordering};

    #[derive(Default)]
    struct Counter {
        notices: AtomicUsize,
    }

    impl Observer for Counter {
        fn write(&self, _: Stream, _: &[u8]) -> std::io::Result<()> {
            Ok(())
        }

        fn notify(&self, _: Notice) {
            self.notices.fetch_add(1, Ordering::Relaxed);
        }
    }

    #[test]
    fn a_repeated_step_is_passed_on_once() {
        let counter = Counter::default();
        let mut session = Session::new(&[], &[], 0, &counter);
        for report in [Report::Started, Report::Started, Report::Finished(1), Report::Finished(2)] {
            session.take_report(report, "");
        }
        assert_eq!(counter.notices.into_inner(), 2);
    }

    #[test]
    fn delays_are_passed_on_once_a_second() {
        let counter = Counter::default();
        let mut session = Session::new(&[], &[], 0, &counter);
        let start = Instant::now();
        for tenths in 0..25 {
            session.report_delay(Notice::DataBusy, start + Duration::from_millis(100 * tenths));
        }
        assert_eq!(counter.notices.into_inner(), 3);
    }

    #[test]
    fn an_offset_past_the_strings_gives_nothing() {
        let counter = Counter::default();
        let session = Session::new(&["app".into()], &["A=b".into()], 0, &counter);
        assert_eq!(session.strings_from(2), b"p\0A=b\0");
        assert_eq!(session.strings_from(u32::MAX), b"");
    }
}
