//! Loads the app's component, links it, and runs it to its end.

use crate::app::App;
use crate::{canvas, cli, clocks, desktop, filesystem, poll, random, sockets, streams};
use pico_abi::Envelope;
use pico_engine::components::{CANVAS, RUN, version_of};
use pico_image::listing::Listing;
use pico_os::time::NEVER;
use pico_os::{Delivery, Fault, Lines, Personality, Process, SharedProcess, event_loop, report};
use pico_services::session::{REFUSED, Report};
use pico_sys::{Line, calls};
use wasmtime::component::{Component, InstancePre, Linker};
use wasmtime::{Error, Result, Store};

pub struct Components;

impl Personality for Components {
    /// Wasm's share, and as much again for the runtime.
    fn stack_size(&self) -> u64 {
        2 * pico_engine::WASM_STACK as u64
    }

    fn run_app(&self, code: &'static [u8], files: Listing<'static>, lines: Lines) -> ! {
        let linked = match load(code) {
            Ok(linked) => linked,
            Err(error) => report::fatal(Report::Refused, format_args!("{error:#}")),
        };
        let component = linked.component().component_type();
        let is_graphical = component.imports(linked.engine()).any(|(name, _)| name.starts_with(CANVAS));
        let mut process = Process::new(lines, files, is_graphical);
        let preopens = pico_wasm_base::preopen(&mut process.descriptors);
        process.announce_start();
        let mut store = Store::new(linked.engine(), App::new(SharedProcess::new(process), preopens));
        // The container's own limit on memory bounds what one call may copy.
        store.set_hostcall_fuel(usize::MAX);
        match run_command(&linked, &mut store) {
            Ok(outcome) => cli::exit(outcome),
            Err(error) => store.data_mut().process.crash(&pico_wasm_base::describe(&error)),
        }
    }

    /// No interface starts a child.
    fn run_child(&self, _: Line, _: Lines) -> ! {
        calls::exit(REFUSED)
    }

    fn on_fault(&self, fault: &Fault) {
        pico_wasm_base::raise_trap(fault);
    }

    fn on_packet(&self, _: &[u8], _: &Envelope) -> Delivery {
        Delivery::Declined
    }

    fn poll(&self) -> u64 {
        NEVER
    }

    fn on_resume(&self) {}

    fn on_fatal(&self, _: &[u8]) {}
}

fn load(code: &'static [u8]) -> Result<InstancePre<App>> {
    let engine = pico_wasm_base::engine(pico_engine::components::config()?)?;
    // SAFETY: these are the bytes that the publisher signed, and they stay mapped. If they aren't Cranelift's
    // own output, they can do only what any publisher's code can do in its container.
    let component = unsafe { Component::deserialize_raw(&engine, code.into()) }?;
    // SAFETY: the runtime calls the component's code only while it holds none of its own state.
    unsafe { event_loop::set_app_code(code) };

    let mut linker = Linker::new(&engine);
    poll::link(&mut linker)?;
    streams::link(&mut linker)?;
    clocks::link(&mut linker)?;
    random::link(&mut linker)?;
    cli::link(&mut linker)?;
    filesystem::link(&mut linker)?;
    sockets::link(&mut linker)?;
    canvas::link(&mut linker)?;
    desktop::link(&mut linker)?;
    let linked = linker.instantiate_pre(&component)?;
    // Freeing the linker would only cost time at each start.
    core::mem::forget(linker);
    Ok(linked)
}

fn run_command(linked: &InstancePre<App>, store: &mut Store<App>) -> Result<Result<(), ()>> {
    let component = linked.component();
    let interface = component.get_export_index(None, alloc::format!("{RUN}@{}", version_of(RUN)).as_str());
    let run = interface.and_then(|interface| component.get_export_index(Some(&interface), "run"));
    let run = run.ok_or_else(|| Error::msg("it exports no function `run`"))?;
    let instance = linked.instantiate(&mut *store)?;
    let (outcome,) = instance.get_typed_func::<(), (Result<(), ()>,)>(&mut *store, run)?.call(store, ())?;
    Ok(outcome)
}
