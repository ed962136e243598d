//! `wasi:cli`

use crate::app::{App, Handle, Interface, Kind, Resource, define};
use crate::streams::{self, Sink, Source};
use alloc::string::String;
use alloc::vec::Vec;
use pico_os::{SharedProcess, setup};
use pico_services::MAX_TAIL;
use pico_services::session::Stream;
use wasmtime::component::Linker;

struct StandardInput;
struct TerminalInput;
struct TerminalOutput;

impl Resource for TerminalInput {
    const KIND: Kind = Kind::TerminalInput;
}

impl Resource for TerminalOutput {
    const KIND: Kind = Kind::TerminalOutput;
}

pub fn link(linker: &mut Linker<App>) -> wasmtime::Result<()> {
    let mut environment = Interface::new(linker, "wasi:cli/environment")?;
    define!(environment, |app| {
        "get-environment"() -> Vec<(String, String)> => {
            pico_os::stdio::export_size();
            pico_wasm_base::environment().map(variable).collect()
        };
        "get-arguments"() -> Vec<String> => setup::arguments().map(text).collect();
        "initial-cwd"() -> Option<String> => setup::working_folder().map(String::from);
    });
    let mut ending = Interface::new(linker, "wasi:cli/exit")?;
    define!(ending, |app| {
        "exit"(outcome: Result<(), ()>) => exit(outcome);
        "exit-with-code"(status: u8) => pico_os::exit(status);
    });
    link_streams(linker)?;
    link_terminals(linker)
}

pub fn exit(outcome: Result<(), ()>) -> ! {
    pico_os::exit(outcome.is_err().into())
}

fn link_streams(linker: &mut Linker<App>) -> wasmtime::Result<()> {
    let mut input = Interface::new(linker, "wasi:cli/stdin")?;
    define!(input, |app| { "get-stdin"() -> Handle => streams::add_input(app, StandardInput); });
    let mut output = Interface::new(linker, "wasi:cli/stdout")?;
    define!(output, |app| { "get-stdout"() -> Handle => streams::add_output(app, Stream::Output); });
    let mut error = Interface::new(linker, "wasi:cli/stderr")?;
    define!(error, |app| { "get-stderr"() -> Handle => streams::add_output(app, Stream::Error); });
    Ok(())
}

fn link_terminals(linker: &mut Linker<App>) -> wasmtime::Result<()> {
    Interface::new(linker, "wasi:cli/terminal-input")?.resource("terminal-input", Kind::TerminalInput)?;
    Interface::new(linker, "wasi:cli/terminal-output")?.resource("terminal-output", Kind::TerminalOutput)?;
    let mut input = Interface::new(linker, "wasi:cli/terminal-stdin")?;
    define!(input, |app| {
        "get-terminal-stdin"() -> Option<Handle> => setup::is_terminal(0).then(|| app.add(TerminalInput));
    });
    let mut output = Interface::new(linker, "wasi:cli/terminal-stdout")?;
    define!(output, |app| {
        "get-terminal-stdout"() -> Option<Handle> => setup::is_terminal(1).then(|| app.add(TerminalOutput));
    });
    let mut error = Interface::new(linker, "wasi:cli/terminal-stderr")?;
    define!(error, |app| {
        "get-terminal-stderr"() -> Option<Handle> => setup::is_terminal(2).then(|| app.add(TerminalOutput));
    });
    Ok(())
}

/// Drops a string's closing NUL. A component's strings are Unicode, so other bytes become U+FFFD.
fn text(string: &[u8]) -> String {
    String::from_utf8_lossy(string.strip_suffix(b"\0").unwrap_or(string)).into()
}

fn variable(string: &[u8]) -> (String, String) {
    let setting = text(string);
    let (name, value) = setting.split_once('=').unwrap_or((&setting, ""));
    (name.into(), value.into())
}

impl Source for StandardInput {
    fn is_ready(&self, process: &mut SharedProcess) -> bool {
        process.has_input()
    }

    fn read(&self, process: &mut SharedProcess, out: &mut [u8]) -> pico_os::Result<usize> {
        process.read_input(out)
    }
}

impl Sink for Stream {
    /// As under Wasmtime, a write to a full pipe waits.
    fn room(&self) -> pico_os::Result<u64> {
        Ok(MAX_TAIL as u64)
    }

    fn write(&self, process: &mut SharedProcess, bytes: &[u8]) -> pico_os::Result {
        process.write_output(*self, bytes)
    }
}
