//! The flags, arguments and environment that the shell gives the app.

use crate::local::Local;
use alloc::format;
use alloc::vec::Vec;
use pico_abi::Service;
use pico_services::session::{self, Request, Setup};
use pico_services::terminal::TerminalSize;
use pico_sys::Line;

/// The bits of [`Setup`] that say that standard output, or error, is a terminal.
const TERMINAL_OUTPUT: u32 = Setup::TERMINAL << 1 | Setup::TERMINAL << 2;

static LAUNCH: Local<Launch> = Local::new(Launch::new());

struct Launch {
    /// Bits of [`Setup`].
    flags: u32,
    /// The arguments and then the environment, each with its closing NUL.
    strings: &'static [u8],
    argument_count: u32,
    /// Whether the app has seen the strings.
    was_read: bool,
    /// The environment that this container was given. After a resume, the app's own may be older.
    latest_environment: Vec<Vec<u8>>,
    /// Whether the runtime shows the app's output on the canvas.
    has_terminal: bool,
    /// `COLUMNS` and `LINES`, or nothing, once that has been settled.
    size_variables: Option<&'static [u8]>,
    published: pico_image::Launch,
}

/// Asks the shell. Each new container does so again.
pub(crate) fn fetch(line: &mut Line) -> Result<(), &'static str> {
    let mut strings = Vec::new();
    let setup = loop {
        line.request(Service::SHELL, session::PORT, &Request::Setup { offset: strings.len() as u32 }, &[]);
        let (setup, tail, _) =
            line.shell_answer::<Setup>().map_err(|_| "the shell gave the app no arguments")?;
        strings.extend_from_slice(tail);
        if tail.is_empty() || strings.len() >= setup.length as usize {
            break setup;
        }
    };
    LAUNCH.with(|launch| launch.update(setup, strings));
    Ok(())
}

/// Adds the publisher's arguments and environment to the shell's, now and after each resume.
pub(crate) fn add_launch(published: &pico_image::Launch) {
    LAUNCH.with(|launch| launch.add_published(published.clone()));
}

/// Whether any of these bits of [`Setup`] is set.
pub fn has(flags: u32) -> bool {
    LAUNCH.with(|launch| launch.flags & flags != 0)
}

/// Whether the program is told that a standard stream, 0 to 2, is a terminal.
pub fn is_terminal(stream: u32) -> bool {
    LAUNCH.with(|launch| launch.is_terminal(stream))
}

/// Tells the program that it has a terminal, on the canvas.
pub(crate) fn use_terminal() {
    LAUNCH.with(|launch| launch.has_terminal = true);
}

/// Whether the terminal on the canvas stands in for the shell's streams.
pub(crate) fn terminal_replaces_streams() -> bool {
    LAUNCH.with(|launch| launch.has_terminal && launch.flags & Setup::WINDOW != 0)
}

/// Returns the arguments, each with its closing NUL.
pub fn arguments() -> impl Iterator<Item = &'static [u8]> {
    LAUNCH.with(|launch| launch.read_strings().take(launch.argument_count as usize))
}

/// Returns each `NAME=value`, with its closing NUL.
pub fn environment() -> impl Iterator<Item = &'static [u8]> {
    LAUNCH.with(|launch| {
        let mut variables: Vec<_> = launch.read_strings().skip(launch.argument_count as usize).collect();
        let has_terminal = launch.has_terminal || launch.flags & TERMINAL_OUTPUT != 0;
        let kind = has_terminal.then_some(&b"TERM=xterm-256color\0"[..]);
        let size = launch.size_variables.unwrap_or_default().split_inclusive(|&byte| byte == 0);
        for default in kind.into_iter().chain(size) {
            let name = default.split_inclusive(|&byte| byte == b'=').next().unwrap_or_default();
            if !variables.iter().any(|given| given.starts_with(name)) {
                variables.push(default);
            }
        }
        variables.into_iter()
    })
}

/// Adds the terminal's size to the environment, or with `None` leaves it out. Only the first call counts.
pub(crate) fn settle_size_variables(measure: impl FnOnce() -> Option<TerminalSize>) {
    if LAUNCH.with(|launch| launch.size_variables.is_none()) {
        let spell = |size: TerminalSize| format!("COLUMNS={}\0LINES={}\0", size.columns, size.rows);
        let variables = measure().map(spell).unwrap_or_default().into_bytes();
        LAUNCH.with(|launch| launch.size_variables = Some(variables.leak()));
    }
}

/// Returns `PWD`. That doesn't count as reading the strings, since from a link only the publisher can set it.
pub fn working_folder() -> Option<&'static str> {
    LAUNCH.with(|launch| {
        let variables = launch.strings.split(|&byte| byte == 0).skip(launch.argument_count as usize);
        str::from_utf8(variables.filter_map(|variable| variable.strip_prefix(b"PWD=")).last()?).ok()
    })
}

/// Returns a variable as the shell gave it to this container, even if the app began in an earlier one.
pub fn latest_value(name: &str) -> Option<Vec<u8>> {
    LAUNCH.with(|launch| launch.latest_value(name))
}

pub(crate) fn was_read() -> bool {
    LAUNCH.with(|launch| launch.was_read)
}

/// Returns a hash that is equal for two launches only if the app's start-up can't tell them apart.
pub(crate) fn fingerprint(with_strings: bool) -> [u8; 32] {
    LAUNCH.with(|launch| launch.fingerprint(with_strings))
}

impl Launch {
    const fn new() -> Self {
        Self {
            flags: 0,
            strings: &[],
            argument_count: 0,
            was_read: false,
            latest_environment: Vec::new(),
            has_terminal: false,
            size_variables: None,
            published: pico_image::Launch { arguments: Vec::new(), environment: Vec::new() },
        }
    }

    /// Strings that the app has seen stay as they were.
    fn update(&mut self, setup: Setup, strings: Vec<u8>) {
        let variables = strings.split(|&byte| byte == 0).skip(setup.arguments as usize);
        self.latest_environment = variables.map(Vec::from).collect();
        self.flags = setup.flags;
        if !self.was_read {
            self.argument_count = setup.arguments;
            self.strings = strings.leak();
            self.merge_published();
        }
    }

    fn add_published(&mut self, published: pico_image::Launch) {
        self.published = published;
        self.merge_published();
    }

    /// Puts the publisher's arguments after the app's name, and adds each variable that the shell has not set.
    fn merge_published(&mut self) {
        if self.published.size() == 0 {
            return;
        }
        let given: Vec<&[u8]> = self.strings.split_inclusive(|&byte| byte == 0).collect();
        let (arguments, variables) = given.split_at(given.len().min(self.argument_count as usize));
        let (name, arguments) = arguments.split_at(arguments.len().min(1));
        let mut merged = name.concat();
        for argument in &self.published.arguments {
            merged.extend(argument.bytes().chain([0]));
        }
        merged.extend(arguments.concat());
        for variable in &self.published.environment {
            let prefix = variable.split_inclusive('=').next().unwrap_or_default();
            if !variables.iter().any(|given| given.starts_with(prefix.as_bytes())) {
                merged.extend(variable.bytes().chain([0]));
            }
        }
        merged.extend(variables.concat());
        self.argument_count += self.published.arguments.len() as u32;
        self.strings = merged.leak();
    }

    fn is_terminal(&self, stream: u32) -> bool {
        const INPUT: u32 = 0;
        const OUTPUT: u32 = 1;
        let is_shells = self.flags & Setup::TERMINAL << stream != 0;
        // Outside a window, the terminal on the canvas has no keyboard.
        let is_on_canvas = self.has_terminal && (stream != INPUT || self.flags & Setup::WINDOW != 0);
        let is_watched = stream == OUTPUT && self.flags & Setup::LIVE_OUTPUT != 0;
        is_shells || is_on_canvas || is_watched
    }

    fn read_strings(&mut self) -> impl Iterator<Item = &'static [u8]> + use<> {
        self.was_read = true;
        self.strings.split_inclusive(|&byte| byte == 0)
    }

    fn latest_value(&mut self, name: &str) -> Option<Vec<u8>> {
        // A start-up snapshot that holds the value is then used only by launches that have the same.
        self.was_read = true;
        let mut variables = self.latest_environment.iter();
        let value = variables.find_map(|variable| variable.strip_prefix(name.as_bytes())?.strip_prefix(b"="));
        value.map(Vec::from)
    }

    fn fingerprint(&self, with_strings: bool) -> [u8; 32] {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&(self.flags & !Setup::RESUME).to_le_bytes());
        if with_strings {
            hasher.update(&self.argument_count.to_le_bytes());
            hasher.update(self.strings);
        }
        hasher.finalize().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn give(launch: &mut Launch, flags: u32, strings: &[u8]) {
        launch.update(Setup { arguments: 1, length: strings.len() as u32, flags }, strings.into());
    }

    fn launch(flags: u32, strings: &[u8]) -> Launch {
        let mut launch = Launch::new();
        give(&mut launch, flags, strings);
        launch
    }

    #[test]
    fn a_resume_changes_only_the_latest_value_of_a_string_that_was_read() {
        let mut launch = launch(0, b"app\0TZ=old\0");
        assert_eq!(launch.read_strings().count(), 2);
        give(&mut launch, Setup::RESUME, b"app\0TZX=other\0TZ=new\0");
        assert_eq!(launch.read_strings().last().unwrap(), b"TZ=old\0");
        assert_eq!(launch.latest_value("TZ").unwrap(), b"new");
    }

    #[test]
    fn the_publishers_strings_give_way_to_the_users() {
        let mut launch = launch(0, b"app\0A=user\0");
        launch.add_published(pico_image::Launch {
            arguments: vec!["--quiet".into()],
            environment: vec!["A=publisher".into(), "AB=publisher".into()],
        });
        assert_eq!(launch.strings, b"app\0--quiet\0AB=publisher\0A=user\0");
        assert_eq!(launch.argument_count, 2);
    }

    #[test]
    fn strings_count_in_a_fingerprint_only_when_asked_for() {
        let first = launch(0, b"one\0");
        let second = launch(Setup::RESUME, b"two\0");
        assert_eq!(first.fingerprint(false), second.fingerprint(false));
        assert_ne!(first.fingerprint(true), second.fingerprint(true));
    }

    #[test]
    fn the_canvas_terminal_supplies_input_only_in_a_window() {
        let streams = |flags| {
            let launch = Launch { has_terminal: true, ..launch(flags, b"") };
            [0, 1, 2].map(|stream| launch.is_terminal(stream))
        };
        assert_eq!(streams(0), [false, true, true]);
        assert_eq!(streams(Setup::WINDOW), [true, true, true]);
    }
}
