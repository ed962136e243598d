//! Runs a package's tools for the packer, in a container that has no network and no shared folder.

use crate::compiler::local_image;
use anyhow::{Result, bail};
use parking_lot::Mutex;
use pico_cli::local::{Local, Run};
use pico_client::ending::Ending;
use pico_image::{MAX_PART, Role};
use pico_kernel::Limits;
use pico_packaging::{Job, Runtime};
use pico_profile::config::Setup;
use pico_profile::{memory_file, text};
use pico_services::session::Stream;
use pico_shell_services::host::LaunchConfig;
use pico_shell_services::observer::{Notice, Observer};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::Arc;
use std::time::Duration;

const NAME: &str = "caches";
const TIME_LIMIT: Duration = Duration::from_secs(20 * 60);
/// How much of the end of the standard error is kept, and how many lines of that an error shows.
const KEPT_ERRORS: usize = 8 << 10;
const SHOWN_LINES: usize = 8;

struct Streams {
    output: Mutex<File>,
    errors: Mutex<Vec<u8>>,
}

impl Observer for Streams {
    fn write(&self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        if matches!(stream, Stream::Output) {
            let mut output = self.output.lock();
            if output.stream_position()? > MAX_PART {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            return output.write_all(bytes);
        }
        let mut errors = self.errors.lock();
        errors.extend_from_slice(bytes);
        let excess = errors.len().saturating_sub(KEPT_ERRORS);
        errors.drain(..excess);
        Ok(())
    }

    fn notify(&self, _: Notice) {}
}

pub fn run(setup: &Setup, job: Job<'_>) -> Result<()> {
    let parts = vec![(Role::Listing, memory_file(&job.listing)?), (Role::Files, job.files)];
    let arguments = [NAME].iter().chain(job.command).map(OsString::from).collect();
    let run = Run {
        name: NAME.into(),
        image: local_image(Runtime::Linux, parts)?,
        config: LaunchConfig { name: NAME.into(), arguments, ..LaunchConfig::default() },
        limits: Limits::default(),
        timeout: Some(TIME_LIMIT),
    };
    let streams = Arc::new(Streams { output: Mutex::new(job.output), errors: Mutex::default() });
    let local = Local::new(pico_client::isolation::resolve(setup.isolation)?)?;
    let ending = local.run(run, streams.clone())?;
    let errors = String::from_utf8_lossy(&streams.errors.lock()).into_owned();
    let lines: Vec<String> = errors.lines().map(|line| text::one_line(line, 200)).collect();
    log::debug!("the packages' tools said: {}", lines.join(" | "));
    let cause = match ending {
        Some(Ending::Exited(0)) => return Ok(()),
        Some(Ending::Exited(status)) => format!("a tool exited with status {status}"),
        Some(Ending::Crashed(cause) | Ending::Refused(cause)) => cause,
        Some(Ending::Closed | Ending::Suspended) => "its container was stopped".into(),
        None => "the tools ran past the limit of 20 minutes".into(),
    };
    bail!("{cause}\n{}", lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n"))
}
