//! Checked access to the app's linear memory, for its imports.

use crate::app::App;
use pico_services::files::Errno;
use wasmtime::{Caller, Error, Extern, ResourceLimiter};
use zerocopy::{FromBytes, Immutable, IntoBytes};

pub type Result<T = ()> = core::result::Result<T, Errno>;

pub struct Memory<'a>(&'a mut [u8]);

impl Memory<'_> {
    pub fn bytes(&self, address: u32, length: u32) -> Result<&[u8]> {
        self.0.get(address as usize..address as usize + length as usize).ok_or(Errno::FAULT)
    }

    pub fn bytes_mut(&mut self, address: u32, length: u32) -> Result<&mut [u8]> {
        self.0.get_mut(address as usize..address as usize + length as usize).ok_or(Errno::FAULT)
    }

    pub fn text(&self, address: u32, length: u32) -> Result<&str> {
        str::from_utf8(self.bytes(address, length)?).map_err(|_| Errno::ILSEQ)
    }

    /// Element `index` of the array at `address`.
    pub fn get<T: FromBytes>(&self, address: u32, index: u32) -> Result<T> {
        let rest = self.0.get(address as usize + index as usize * size_of::<T>()..).ok_or(Errno::FAULT)?;
        T::read_from_prefix(rest).map(|(value, _)| value).map_err(|_| Errno::FAULT)
    }

    pub fn set<T: IntoBytes + Immutable + ?Sized>(&mut self, address: u32, value: &T) -> Result {
        self.set_at(address, 0, value)
    }

    /// Writes the length of `bytes`, and then them if they fit.
    pub fn give(&mut self, bytes: &[u8], address: u32, capacity: u32, length: u32) -> Result {
        self.set(length, &(bytes.len() as u32))?;
        if bytes.len() > capacity as usize { Err(Errno::NOBUFS) } else { self.set(address, bytes) }
    }

    pub fn set_at<T: IntoBytes + Immutable + ?Sized>(
        &mut self,
        address: u32,
        index: u32,
        value: &T,
    ) -> Result {
        let rest =
            self.0.get_mut(address as usize + index as usize * size_of_val(value)..).ok_or(Errno::FAULT)?;
        value.write_to_prefix(rest).map_err(|_| Errno::FAULT)
    }
}

/// Runs an import, and returns its error number. A pointer out of bounds traps, as under Wasmtime.
pub fn call(
    mut caller: Caller<'_, App>,
    import: &mut dyn FnMut(&mut App, &mut Memory<'_>) -> Result,
) -> wasmtime::Result<u32> {
    loop {
        if let Some(outcome) = attempt(&mut caller, import)? {
            return Ok(outcome);
        }
        clear_free_memory(&mut caller)?;
        crate::snapshot::attend();
    }
}

/// `None` if the import made way for a snapshot.
fn attempt(
    mut caller: &mut Caller<'_, App>,
    import: &mut dyn FnMut(&mut App, &mut Memory<'_>) -> Result,
) -> wasmtime::Result<Option<u32>> {
    let memory = caller.data().memory.or_else(|| caller.get_export("memory")?.into_memory());
    let (bytes, app) = match memory {
        Some(memory) => memory.data_and_store_mut(&mut caller),
        None => (&mut [][..], caller.data_mut()),
    };
    app.memory = memory;
    let outcome = import(app, &mut Memory(bytes));
    if core::mem::take(&mut app.made_way) {
        return Ok(None);
    }
    crate::chores::catch_up();
    match outcome {
        Ok(()) => Ok(Some(0)),
        Err(Errno::FAULT) if memory.is_none() => {
            Err(Error::msg("the module exports no memory named `memory`"))
        }
        Err(Errno::FAULT) => Err(Error::msg("a pointer passed to an import is out of bounds")),
        Err(Errno(number)) => Ok(Some(number.into())),
    }
}

/// Lets an app that knows how zero what its allocator has free, which it finds by taking all that there is.
fn clear_free_memory(caller: &mut Caller<'_, App>) -> wasmtime::Result<()> {
    let Some(clear) = caller.get_export("pico_clear_free_memory").and_then(Extern::into_func) else {
        return Ok(());
    };
    let limiter = core::mem::replace(&mut caller.data_mut().limiter, Limiter::new(0));
    let cleared = crate::snapshot::held_off(|| clear.call(&mut *caller, &[], &mut []));
    caller.data_mut().limiter = limiter;
    cleared
}

/// Says how far a Wasm memory may grow.
#[derive(Default)]
pub struct Limiter {
    most: Option<u64>,
    pub has_refused: bool,
}

impl Limiter {
    pub fn new(most: u64) -> Self {
        Self { most: Some(most), has_refused: false }
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.has_refused = self.most.is_some_and(|most| desired as u64 > most);
        Ok(!self.has_refused)
    }

    fn table_growing(&mut self, _: usize, _: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(true)
    }
}

/// Defines those of the imports that the module wants. Each body has the app and its memory, and gives a [`Result`].
macro_rules! define {
    ($linker:ident, $wanted:ident, $module:literal, |$app:ident, $memory:ident| {
        $($name:ident($($argument:ident: $kind:ty),*) => $body:expr;)*
    }) => {$(
        if $wanted.contains(&stringify!($name)) {
            $linker.func_wrap($module, stringify!($name), |caller: wasmtime::Caller<'_, $crate::app::App>, $($argument: $kind),*| {
                $crate::wasm_memory::call(caller, &mut |$app, $memory| {
                    let _ = (&$app, &$memory);
                    $body
                })
            })?;
        }
    )*};
}
pub(crate) use define;
