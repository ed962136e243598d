//! WASI's threads. Each is a task, with a store and an instance of its own, over one memory. `docs/threads.md` has the
//! design.

mod futex;
mod shared_memory;

use crate::app::{self, App};
use alloc::boxed::Box;
use alloc::sync::Arc;
use core::ptr::null_mut;
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use pico_engine::threads::{NOTIFY_SLOT, SPAWN, START, TABLE, THREAD_START, WAIT_SLOT};
use pico_os::tasks::{self, TaskId};
use pico_os::{Errno, Local, event_loop};
use wasmtime::{
    AsContextMut, Caller, Config, Engine, Func, Instance, InstancePre, Linker, Result, Store,
    StoreContextMut, UpdateDeadline,
};

/// Wasm's share, and room below it for the runtime.
const STACK_SIZE: u64 = pico_engine::WASM_STACK as u64 + (256 << 10);
/// WASI's C library keeps flags in the bits above.
const MAX_THREAD_ID: u32 = (1 << 29) - 1;
const WASM_PAGE: usize = 64 << 10;

static THREADS: Local<Threads> = Local::new(Threads { module: None, last_id: 0, last_to_run: TaskId::FIRST });
/// Null until there is a second thread. An alarm may read it at any instruction.
static ENGINE: AtomicPtr<Engine> = AtomicPtr::new(null_mut());

struct Threads {
    /// `None` where no thread may be started.
    module: Option<InstancePre<App>>,
    last_id: u32,
    last_to_run: TaskId,
}

pub fn config() -> Result<Config> {
    let mut config = pico_engine::threads::config()?;
    config.with_host_memory(Arc::new(shared_memory::Creator));
    Ok(config)
}

pub fn link(linker: &mut Linker<App>, wanted: &[&str]) -> Result<()> {
    let (module, name) = SPAWN;
    if wanted.contains(&name) {
        linker.func_wrap(module, name, |caller: Caller<'_, App>, argument: u32| {
            spawn(caller.data(), argument).map_or_else(|Errno(number)| -i32::from(number), u32::cast_signed)
        })?;
    }
    Ok(())
}

/// Lets the app start threads, each as an instance of `module`.
pub fn allow(module: &InstancePre<App>) {
    THREADS.with(|threads| threads.module = Some(module.clone()));
}

/// Makes an instance for the running thread, and runs the module's start function.
pub fn instantiate(store: &mut Store<App>, module: &InstancePre<App>) -> Result<Instance> {
    store.data_mut().after_wait = Some(catch_up);
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(|store| {
        event_loop::turn_if_overdue();
        tasks::yield_now();
        catch_up(store)?;
        Ok(UpdateDeadline::Continue(1))
    });
    let instance = module.instantiate(&mut *store)?;
    store.data_mut().memory = instance.get_memory(&mut *store, "memory");
    catch_up(store.as_context_mut())?;
    initialize(store, instance)?;
    Ok(instance)
}

/// Finishes an instance of a module whose atomic instructions the compiler has replaced. For others, it does nothing.
pub fn initialize(store: &mut Store<App>, instance: Instance) -> Result<()> {
    let Some(table) = instance.get_table(&mut *store, TABLE) else { return Ok(()) };
    let wait = Func::wrap(&mut *store, |mut caller: Caller<'_, App>, address: u32, timeout: i64| {
        let outcome = futex::wait(address, timeout);
        app::before_return(&mut caller).map(|()| outcome)
    });
    let notify = Func::wrap(&mut *store, futex::notify);
    table.set(&mut *store, WAIT_SLOT.into(), wait.into())?;
    table.set(&mut *store, NOTIFY_SLOT.into(), notify.into())?;
    if let Some(start) = instance.get_func(&mut *store, START) {
        start.typed::<(), ()>(&*store)?.call(&mut *store, ())?;
    }
    Ok(())
}

/// Ends the running thread's turn, at its next function call or pass through a loop.
pub fn on_alarm() {
    // SAFETY: the pointer is null, or is to an engine that is never freed.
    if let Some(engine) = unsafe { ENGINE.load(Relaxed).as_ref() } {
        engine.increment_epoch();
    }
}

/// Returns the new thread's id.
fn spawn(parent: &App, argument: u32) -> pico_os::Result<u32> {
    let (module, id) = THREADS.with(|threads| {
        threads.last_id = threads.last_id % MAX_THREAD_ID + 1;
        threads.module.clone().map(|module| (module, threads.last_id)).ok_or(Errno::NOTSUP)
    })?;
    if ENGINE.load(Relaxed).is_null() {
        ENGINE.store(Box::into_raw(Box::new(module.module().engine().clone())), Relaxed);
    }
    let process = parent.process.clone();
    let body = move || {
        let mut store = App::new(process).into_store(module.module().engine());
        if let Err(error) = run(&mut store, &module, id, argument) {
            store.data_mut().process.crash(&pico_wasm_base::describe(&error));
        }
    };
    tasks::spawn(STACK_SIZE, Box::new(body))?;
    Ok(id)
}

fn run(store: &mut Store<App>, module: &InstancePre<App>, id: u32, argument: u32) -> Result<()> {
    let instance = instantiate(store, module)?;
    let start = instance.get_typed_func::<(u32, u32), ()>(&mut *store, THREAD_START)?;
    start.call(store, (id, argument))
}

/// Tells a thread's store what has happened while other threads ran.
fn catch_up(mut store: StoreContextMut<'_, App>) -> Result<()> {
    let current = tasks::current();
    // An alarm that came in another thread's turn must not end this one's.
    if THREADS.with(|threads| core::mem::replace(&mut threads.last_to_run, current)) != current {
        store.set_epoch_deadline(1);
    }
    let Some(memory) = store.data().memory else { return Ok(()) };
    let growth = shared_memory::size() - memory.data_size(&store);
    if growth > 0 {
        memory.grow(&mut store, (growth / WASM_PAGE) as u64)?;
    }
    Ok(())
}
