//! A process that restores the terminal if the command dies without doing so.
//!
//! The command sends it a line of orders at each change. It carries out the last line when the pipe closes.

use super::{any_descriptor, signals};
use pico_profile::helpers::Helper;
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, OutputModes, Termios};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

/// Follows the janitor's role, in place of a draft's path.
pub const JANITOR_ARGUMENT: &str = "--terminal";

#[derive(Default)]
pub struct Janitor {
    /// Started with the first orders that aren't empty.
    process: Option<Child>,
    orders: Orders,
}

#[derive(Default, PartialEq, Eq)]
pub struct Orders {
    applied: Flags,
    original: Flags,
    escapes: String,
}

/// A terminal's flags for input, output and local processing.
type Flags = [u32; 3];

impl Janitor {
    pub fn instruct(&mut self, orders: Orders) {
        if orders == self.orders {
            return;
        }
        self.orders = orders;
        if let Err(error) = self.send() {
            log::info!("the terminal won't be restored if this command is killed: {error}");
        }
    }

    fn send(&mut self) -> io::Result<()> {
        if self.process.is_none() {
            let mut command = Helper::Janitor.command()?;
            command
                .arg(JANITOR_ARGUMENT)
                .stdin(Stdio::piped())
                .stdout(any_descriptor().try_clone_to_owned()?);
            // In a process group of its own, the janitor is spared what is sent to the job.
            self.process = Some(command.process_group(0).spawn()?);
        }
        let pipe = self.process.as_mut().and_then(|process| process.stdin.as_mut());
        pipe.ok_or(io::ErrorKind::BrokenPipe)?.write_all(self.orders.line().as_bytes())
    }
}

impl Orders {
    pub fn new(escapes: String) -> Self {
        Self { escapes, ..Self::default() }
    }

    pub fn with_line_settings(self, applied: &Termios, original: &Termios) -> Self {
        Self { applied: flags_of(applied), original: flags_of(original), ..self }
    }

    fn line(&self) -> String {
        let numbers = self.applied.iter().chain(&self.original).map(|flags| format!("{flags} "));
        format!("{}{}\n", numbers.collect::<String>(), self.escapes)
    }

    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.splitn(7, ' ');
        let mut number = || fields.next()?.parse().ok();
        let applied = [number()?, number()?, number()?];
        let original = [number()?, number()?, number()?];
        Some(Self { applied, original, escapes: fields.next()?.into() })
    }

    fn carry_out(&self) -> io::Result<()> {
        let mut terminal = io::stdout();
        terminal.write_all(self.escapes.as_bytes())?;
        terminal.flush()?;
        let mut settings = termios::tcgetattr(&terminal)?;
        // The user's shell may have put its own settings in place already.
        if flags_of(&settings) == self.applied {
            let [input, output, local] = self.original;
            settings.input_modes = InputModes::from_bits_retain(input);
            settings.output_modes = OutputModes::from_bits_retain(output);
            settings.local_modes = LocalModes::from_bits_retain(local);
            termios::tcsetattr(&terminal, OptionalActions::Now, &settings)?;
        }
        Ok(())
    }
}

fn flags_of(settings: &Termios) -> Flags {
    [settings.input_modes.bits(), settings.output_modes.bits(), settings.local_modes.bits()]
}

/// The janitor's process. Its standard output is the terminal.
pub fn janitor_main() -> io::Result<()> {
    pico_jail::ignore_termination();
    let last = io::stdin().lines().map_while(Result::ok).last();
    let orders = last.and_then(|line| Orders::parse(&line)).unwrap_or_default();
    if orders == Orders::default() {
        return Ok(());
    }
    if let Err(error) = signals::even_in_background(|| orders.carry_out()) {
        log::info!("can't restore the terminal, which may have been closed: {error}");
    }
    Ok(())
}
