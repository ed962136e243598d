//! The terminal, or whatever stands in for it: messages, progress, and an app's streams.

use crate::observer::{Notice, Observer};
use crate::terminal;
use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use pico_control::cache::Progress;
use pico_profile::say;
use pico_services::session::{REFUSED, Setup, Stream};
use rustix::event::{PollFd, PollFlags, poll};
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;

/// Writes a result to standard output. A reader that has stopped reading is no error.
pub fn print(result: impl std::fmt::Display) -> Result<()> {
    writeln!(io::stdout(), "{result}")
        .or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error.into()) })
}

/// Turns a command's outcome into its exit status, after printing any error.
pub fn exit_code(outcome: Result<u8>) -> ExitCode {
    match outcome {
        Ok(status) => ExitCode::from(status),
        Err(error) => {
            say("error", &format!("{error:#}"));
            ExitCode::from(REFUSED)
        }
    }
}

/// Says, on a terminal, that an app has less protection than it might.
pub fn warn_of(weaknesses: &[String]) {
    if !weaknesses.is_empty() && io::stderr().is_terminal() {
        say("warning", &weaknesses.join("; "));
    }
}

/// A download's progress, drawn only on a terminal and gone when it is dropped.
#[derive(Default)]
pub struct Meter {
    bar: Option<ProgressBar>,
}

impl Meter {
    pub fn show(&mut self, progress: Progress) {
        if progress.finished {
            return self.clear();
        }
        let template = match progress.total {
            0 => "Fetching {spinner} {bytes}",
            _ => "Fetching {wide_bar} {bytes} of {total_bytes}",
        };
        let bar = self.bar.get_or_insert_with(|| ProgressBar::new(progress.total));
        bar.set_style(
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
        bar.update(|state| {
            state.set_len(progress.total);
            state.set_pos(progress.done);
        });
    }

    fn clear(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }

    /// For work of unknown length.
    pub fn spin(message: String) -> Self {
        let bar = ProgressBar::new_spinner().with_message(message);
        bar.enable_steady_tick(std::time::Duration::from_millis(150));
        Self { bar: Some(bar) }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.clear();
    }
}

/// Gives an app this command's standard output and error.
pub struct Console {
    stdout: Mutex<Output>,
    stderr: Mutex<Output>,
    last_line: Mutex<LastLine>,
}

struct Output {
    file: File,
    is_terminal: bool,
}

impl Output {
    fn new(stream: impl AsFd) -> io::Result<Mutex<Self>> {
        let file = File::from(stream.as_fd().try_clone_to_owned()?);
        Ok(Mutex::new(Self { is_terminal: file.is_terminal(), file }))
    }
}

/// The terminal's last line, which the app and the meter take turns to use.
#[derive(Default)]
struct LastLine {
    meter: Meter,
    /// Whether the app has left text on it, such as a prompt, that the meter would erase.
    has_text: bool,
}

impl LastLine {
    fn show(&mut self, progress: Progress) {
        if !progress.finished && io::stderr().is_terminal() && std::mem::take(&mut self.has_text) {
            // With standard error closed, there is no meter to make room for.
            let _ = writeln!(io::stderr());
        }
        self.meter.show(progress);
    }
}

impl Console {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            stdout: Output::new(io::stdout())?,
            stderr: Output::new(io::stderr())?,
            last_line: Mutex::default(),
        })
    }

    /// The flags that tell an app which of its streams are terminals.
    pub fn flags() -> u32 {
        let terminals = [io::stdin().is_terminal(), io::stdout().is_terminal(), io::stderr().is_terminal()];
        (0..)
            .zip(terminals)
            .map(|(stream, is_terminal)| if is_terminal { Setup::TERMINAL << stream } else { 0 })
            .sum()
    }
}

impl Observer for Console {
    fn write(&self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        let Output { file, is_terminal } = &mut *match stream {
            Stream::Output => self.stdout.lock(),
            Stream::Error => self.stderr.lock(),
        };
        if !*is_terminal {
            return write_all_waiting(file, bytes);
        }
        terminal::filter(stream, bytes, |text| {
            let mut last_line = self.last_line.lock();
            last_line.meter.clear();
            if let Some(&last) = text.last() {
                last_line.has_text = last != b'\n';
            }
            write_all_waiting(file, text)
        })
    }

    fn notify(&self, notice: Notice) {
        if matches!(&notice, Notice::Progress(progress) if !progress.finished) && terminal::is_taken() {
            return;
        }
        let mut last_line = self.last_line.lock();
        // Any message would run into the meter, which comes back with the next report.
        if !matches!(notice, Notice::Progress(_) | Notice::Frame) {
            last_line.meter.clear();
        }
        match notice {
            Notice::Label(label) => {
                warn_of(&label.weaknesses());
                if let (Some(key), name) = (&label.rival, &label.name) {
                    let advice =
                        format!("This is the release from before. See `picodesk apps update {name}`.");
                    say("warning", &format!("the publisher of {name} has changed, to key {key}\n{advice}"));
                }
            }
            Notice::Progress(progress) => last_line.show(progress),
            Notice::Waiting(Some(cause)) => say(
                "waiting",
                &format!(
                    "the app needs a part that isn't here yet, and will go on once it can be fetched\n{cause}"
                ),
            ),
            Notice::Afresh(reason) => say("note", &format!("the app starts afresh: {reason}")),
            Notice::DataBusy => say("note", "/data is busy: another instance of the app is using it"),
            _ => {}
        }
    }
}

/// Writes all the bytes, even if another program has left the stream non-blocking.
fn write_all_waiting(file: &mut File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                _ = poll(&mut [PollFd::new(file, PollFlags::OUT)], None)
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// This command's standard input, read without a buffer and waited for even if it is non-blocking.
pub struct CommandInput;

impl io::Read for CommandInput {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            match rustix::io::read(io::stdin(), &mut *out) {
                Err(rustix::io::Errno::AGAIN | rustix::io::Errno::INTR) => {
                    _ = poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], None)
                }
                result => {
                    let count = result?;
                    terminal::note_input(&out[..count]);
                    return Ok(count);
                }
            }
        }
    }
}
