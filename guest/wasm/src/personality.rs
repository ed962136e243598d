//! Loads the app's module, links it, and runs it to its end.

use crate::app::App;
use crate::children::{child, parent};
use crate::{imports, threads, wasi};
use alloc::vec::Vec;
use core::convert::Infallible;
use pico_abi::Envelope;
use pico_image::listing::Listing;
use pico_os::{Delivery, Fault, Lines, Personality, Process, SharedProcess, event_loop, pager, report};
use pico_services::session::Report;
use pico_sys::Line;
use pico_wasm_base::describe;
use wasmtime::{Config, Instance, InstancePre, Linker, Module, Result, Store};

pub struct Wasm;

/// A module that is linked, and has run none of its code.
struct Loaded {
    module: InstancePre<App>,
    has_threads: bool,
}

impl Personality for Wasm {
    /// Wasm's share, and as much again for the runtime.
    fn stack_size(&self) -> u64 {
        2 * pico_engine::WASM_STACK as u64
    }

    fn run_app(&self, code: &'static [u8], files: Listing<'static>, lines: Lines) -> ! {
        let (loaded, mut process) = match load(code, files, lines) {
            Ok(loaded) => loaded,
            Err(error) => report::fatal(Report::Refused, format_args!("{error:#}")),
        };
        process.announce_start();
        let mut store = loaded.new_store(process);
        match loaded.run_command(&mut store) {
            Ok(()) => pico_os::exit(0),
            Err(error) => store.data_mut().process.crash(&describe(&error)),
        }
    }

    fn run_child(&self, pager: Line, lines: Lines) -> ! {
        let Err(error) = load_and_serve(pager, lines);
        report::fatal(Report::Trapped, format_args!("{}", describe(&error)))
    }

    fn on_fault(&self, fault: &Fault) {
        pico_wasm_base::raise_trap(fault);
    }

    fn on_packet(&self, packet: &[u8], envelope: &Envelope) -> Delivery {
        parent::on_packet(packet, envelope)
    }

    fn poll(&self) -> u64 {
        parent::poll()
    }

    fn on_alarm(&self) {
        threads::on_alarm();
    }

    fn on_resume(&self) {
        parent::on_resume();
    }

    fn on_fatal(&self, cause: &[u8]) {
        child::on_fatal(cause);
    }
}

impl Loaded {
    fn new_store(&self, process: Process) -> Store<App> {
        App::new(SharedProcess::new(process)).into_store(self.module.module().engine())
    }

    fn instantiate(&self, store: &mut Store<App>) -> Result<Instance> {
        pico_wasm_base::expect_instance(self.module.module());
        if self.has_threads {
            return threads::instantiate(store, &self.module);
        }
        let instance = self.module.instantiate(&mut *store)?;
        threads::initialize(store, instance)?;
        Ok(instance)
    }

    fn run_command(&self, store: &mut Store<App>) -> Result<()> {
        if self.has_threads {
            threads::allow(&self.module);
        }
        let instance = self.instantiate(store)?;
        let start = instance.get_typed_func::<(), ()>(&mut *store, "_start")?;
        start.call(store, ())
    }
}

fn load(code: &'static [u8], files: Listing<'static>, lines: Lines) -> Result<(Loaded, Process)> {
    // Code with threads has settings of its own, and an engine refuses code that was compiled with others.
    let (module, has_threads) = match deserialize(pico_engine::config()?, code) {
        Ok(module) => (module, false),
        Err(error) => (deserialize(threads::config()?, code).map_err(|_| error)?, true),
    };
    // SAFETY: the runtime calls the module's code only while it holds none of its own state.
    unsafe { event_loop::set_app_code(code) };

    let wanted: Vec<&str> = module.imports().map(|import| import.name()).collect();
    let mut process = Process::new(lines, files, wanted.contains(&"canvas_open"));
    pico_wasm_base::preopen(&mut process.descriptors);
    wasi::tty::preopen(&mut process.descriptors);
    let mut linker = Linker::new(module.engine());
    wasi::link(&mut linker, &wanted)?;
    imports::link(&mut linker, &wanted)?;
    threads::link(&mut linker, &wanted)?;
    let module = linker.instantiate_pre(&module)?;
    // Freeing the linker would only cost time at each start.
    core::mem::forget(linker);
    Ok((Loaded { module, has_threads }, process))
}

fn deserialize(config: Config, code: &'static [u8]) -> Result<Module> {
    let engine = pico_wasm_base::engine(config)?;
    // SAFETY: these are the bytes that the publisher signed, and they stay mapped. If they aren't Cranelift's
    // own output, they can do only what any publisher's code can do in its container.
    unsafe { Module::deserialize_raw(&engine, code.into()) }
}

fn load_and_serve(pager_line: Line, lines: Lines) -> Result<Infallible> {
    let orders = child::receive_orders()?;
    let code = pager::start_in_child(pager_line, orders.code, orders.code_length)?;
    let (loaded, process) = load(code, Listing::default(), lines)?;
    child::serve(orders, &mut loaded.new_store(process), |store| loaded.instantiate(store))
}
