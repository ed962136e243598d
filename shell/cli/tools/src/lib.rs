//! `picodesk-tools`: the commands for publishers and for managing a profile, and the compiler.
//!
//! `picodesk` executes it, with its own command line.

mod commands;
mod compiler;
mod console;
mod copy;

pub use compiler::compiler_main;

use clap::Parser;
use pico_cli::arguments::Cli;
use std::process::ExitCode;

pub fn main() -> ExitCode {
    pico_profile::logging::start();
    pico_shell_services::console::exit_code(commands::run(Cli::parse()))
}
