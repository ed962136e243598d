//! The roles in which Picodesk starts its own programs. A role's word is the process's first argument.

use crate::logging;
use crate::programs::Program;
use anyhow::Result;
use log::LevelFilter;
use std::fmt::{self, Display};
use std::io;
use std::process::{Command, ExitCode, Stdio};

/// Names another program to run as the cache. Nothing trusts the cache, so tests put hostile ones in its place.
const CACHE_VARIABLE: &str = "PICODESK_CACHE_PROGRAM";
/// These name the system's certificates.
const CERTIFICATE_VARIABLES: [&str; 2] = ["SSL_CERT_FILE", "SSL_CERT_DIR"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Helper {
    Core,
    Nursery,
    Cache,
    Storage,
    Uplink,
    Nat,
    Resolver,
    Snapshots,
    Zstd,
    Changes,
    Compiler,
    Janitor,
}

/// Each role with its word, its program, and its name in messages, in the order of the enum.
const ROLES: [(Helper, &str, Program, &str); 12] = [
    (Helper::Core, "__core", Program::Core, "core"),
    (Helper::Nursery, "__nursery", Program::Nursery, "nursery"),
    (Helper::Cache, "__cache", Program::Helper, "cache"),
    (Helper::Storage, "__storage", Program::Helper, "storage service"),
    (Helper::Uplink, "__uplink", Program::Helper, "uplink"),
    (Helper::Nat, "__nat", Program::Helper, "NAT"),
    (Helper::Resolver, "__resolver", Program::Helper, "resolver"),
    (Helper::Snapshots, "__snapshots", Program::Helper, "snapshot helper"),
    (Helper::Zstd, "__zstd", Program::Helper, "zstd helper"),
    (Helper::Changes, "__changes", Program::Helper, "helper that changes apps"),
    (Helper::Compiler, "__compiler", Program::Tools, "compiler"),
    (Helper::Janitor, "__janitor", Program::Helper, "janitor"),
];

impl Helper {
    pub fn command(self) -> io::Result<Command> {
        let (_, word, program, _) = ROLES[self as usize];
        let mut command = match std::env::var_os(CACHE_VARIABLE) {
            Some(stand_in) if self == Self::Cache => Command::new(stand_in),
            _ => program.command()?,
        };
        command.arg(word).stderr(self.log_pipe(word));
        if self.is_told_log_level() {
            command.arg(log::max_level().as_str()).env_clear();
            command
                .envs(CERTIFICATE_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        }
        Ok(command)
    }

    /// The role that this process was started in.
    pub fn of_this_process() -> Option<Self> {
        let argument = std::env::args_os().nth(1)?;
        ROLES.into_iter().find(|(_, word, ..)| argument == *word).map(|(helper, ..)| helper)
    }

    /// Starts the role's log, and runs its `main`.
    pub fn run(self, main: impl FnOnce() -> Result<()>) -> ExitCode {
        // Or `ps` would call it by the number of a pinned descriptor.
        let _ = rustix::thread::set_name(c"picodesk");
        if self.is_told_log_level() {
            let level = std::env::args().nth(2).and_then(|word| word.parse().ok());
            logging::start_in_jail(level.unwrap_or(LevelFilter::Warn));
        } else {
            logging::start();
        }
        match main() {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => {
                log::error!("{error:#}");
                ExitCode::FAILURE
            }
        }
    }

    /// These get none of the environment, so their first argument says how much to log.
    fn is_told_log_level(self) -> bool {
        !matches!(self, Self::Core | Self::Nursery | Self::Janitor)
    }

    /// No helper gets the user's own standard error.
    fn log_pipe(self, word: &'static str) -> Stdio {
        let pipe = match self {
            // Apps' processes are forked from the nursery.
            Self::Nursery => return Stdio::null(),
            _ if self.is_told_log_level() => logging::relay(Some(word.trim_start_matches('_'))),
            _ if logging::shown() == LevelFilter::Off => return Stdio::null(),
            _ => logging::relay(None),
        };
        pipe.unwrap_or_else(|error| {
            log::warn!("can't take the log of the {self}: {error}");
            Stdio::null()
        })
    }
}

impl Display for Helper {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (.., name) = ROLES[*self as usize];
        out.write_str(name)
    }
}

/// Ends a program that was started in a role that it doesn't have, or in none.
pub fn refuse_role() -> ExitCode {
    eprintln!(
        "error: this program is a part of Picodesk, which starts it when needed\n  Run `picodesk` instead."
    );
    ExitCode::FAILURE
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_in_the_order_of_the_enum() {
        assert!(ROLES.iter().enumerate().all(|(index, (helper, ..))| *helper as usize == index));
    }
}
