//! `run`, when the profile lacks something that the program needs.

use crate::compiler;
use anyhow::Result;
use pico_cli::arguments::Run;
use pico_cli::local::LocalImage;
use pico_cli::precompiled;
use pico_cli::run::{self, Kind};
use pico_packaging::Runtime;
use pico_profile::config::Setup;

pub fn run(setup: &Setup, arguments: Run) -> Result<u8> {
    match run::identify(&arguments)? {
        Kind::Wasm => {
            let module = arguments.program.clone();
            run::run_wasm(setup, arguments, |name| compiler::compiled(setup, &module, name))
        }
        Kind::Linux(program) => run::run_linux(setup, arguments, &program, || linux_runtime(setup)),
    }
}

/// Also keeps it in the profile, so that `picodesk` alone can run the next Linux program.
fn linux_runtime(setup: &Setup) -> Result<LocalImage> {
    let image = compiler::local_image(Runtime::Linux, Vec::new())?;
    if let Err(error) = precompiled::linux::remember(setup, Runtime::Linux.bytes(), &image.boot) {
        log::info!("Linux programs will start more slowly, since their runtime can't be kept: {error:#}");
    }
    Ok(image)
}
