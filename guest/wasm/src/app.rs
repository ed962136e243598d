//! What the app's imports work on, and how each is defined and called.

use crate::memory::{Limiter, Memory};
use pico_os::{Errno, Result, SharedProcess, event_loop, snapshot};
use wasmtime::{AsContextMut, Caller, Engine, Error, Extern, Store, StoreContextMut};

/// The data of Wasmtime's store. Each thread has one.
pub struct App {
    pub process: SharedProcess,
    pub limiter: Limiter,
    /// Set by an import that has returned early for a snapshot. The snapshot is taken, and the import is called again.
    pub must_restart: bool,
    /// The exported memory, once an import has looked it up.
    pub memory: Option<wasmtime::Memory>,
    /// Set in a module with threads, whose store must be brought up to date whenever another may have run.
    pub after_wait: Option<AfterWait>,
}

type AfterWait = fn(StoreContextMut<'_, App>) -> wasmtime::Result<()>;
type Import<'a> = dyn FnMut(&mut App, &mut Memory<'_>) -> Result + 'a;

impl App {
    pub fn new(process: SharedProcess) -> Self {
        Self { process, limiter: Limiter::default(), must_restart: false, memory: None, after_wait: None }
    }

    pub fn into_store(self, engine: &Engine) -> Store<Self> {
        let mut store = Store::new(engine, self);
        store.limiter(|app| &mut app.limiter);
        store
    }

    pub fn has_threads(&self) -> bool {
        self.after_wait.is_some()
    }
}

/// Runs an import, and returns its error number. A pointer out of bounds traps, as under Wasmtime.
pub fn call(mut caller: Caller<'_, App>, import: &mut Import<'_>) -> wasmtime::Result<u32> {
    let outcome = loop {
        let outcome = attempt(&mut caller, import);
        caller.data_mut().process.release();
        if !core::mem::take(&mut caller.data_mut().must_restart) {
            break outcome;
        }
        // Taking all of the allocator's memory would starve other threads of it.
        if !caller.data().has_threads() {
            clear_free_memory(&mut caller)?;
        }
        snapshot::poll();
    };
    before_return(&mut caller)?;
    match outcome {
        Ok(()) => Ok(0),
        Err(Errno::FAULT) if caller.data().memory.is_none() => {
            Err(Error::msg("the module exports no memory named `memory`"))
        }
        Err(Errno::FAULT) => Err(Error::msg("a pointer passed to an import is out of bounds")),
        // The files protocol numbers its errors as WASI 0.1 does.
        Err(Errno(number)) => Ok(number.into()),
    }
}

/// Does what is due before an import that may have waited goes back to the app's code.
pub fn before_return(caller: &mut Caller<'_, App>) -> wasmtime::Result<()> {
    event_loop::turn_if_overdue();
    match caller.data().after_wait {
        Some(after_wait) => after_wait(caller.as_context_mut()),
        None => Ok(()),
    }
}

fn attempt(caller: &mut Caller<'_, App>, import: &mut Import<'_>) -> Result {
    let memory = caller.data().memory.or_else(|| caller.get_export("memory")?.into_memory());
    let (bytes, app) = match memory {
        Some(memory) => memory.data_and_store_mut(caller),
        None => (&mut [][..], caller.data_mut()),
    };
    app.memory = memory;
    import(app, &mut Memory(bytes))
}

/// Lets an app that knows how zero what its allocator has free, which it finds by taking all that there is.
fn clear_free_memory(caller: &mut Caller<'_, App>) -> wasmtime::Result<()> {
    let Some(clear) = caller.get_export("pico_clear_free_memory").and_then(Extern::into_func) else {
        return Ok(());
    };
    let limiter = core::mem::replace(&mut caller.data_mut().limiter, Limiter::new(0));
    let cleared = snapshot::held_off(|| clear.call(&mut *caller, &[], &mut []));
    caller.data_mut().limiter = limiter;
    cleared
}

/// Defines those of a table's imports that the module wants, since each definition has a cost. Each body has the app
/// and its memory, and gives a [`Result`].
macro_rules! define {
    ($linker:ident, $wanted:ident, $module:literal, |$app:ident, $memory:ident| {
        $($name:ident($($argument:ident: $kind:ty),*) => $body:expr;)*
    }) => {$(
        if $wanted.contains(&stringify!($name)) {
            $linker.func_wrap($module, stringify!($name), |caller: wasmtime::Caller<'_, $crate::app::App>, $($argument: $kind),*| {
                $crate::app::call(caller, &mut |$app, $memory| {
                    let _ = (&$app, &$memory);
                    $body
                })
            })?;
        }
    )*};
}
pub(crate) use define;
