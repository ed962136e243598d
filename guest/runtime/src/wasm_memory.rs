//! Checked access to the app's linear memory, for its imports.

use crate::app::App;
use pico_services::files::Errno;
use wasmtime::{Caller, Error};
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
    let memory = caller.data().memory.or_else(|| caller.get_export("memory")?.into_memory());
    let (bytes, app) = match memory {
        Some(memory) => memory.data_and_store_mut(&mut caller),
        None => (&mut [][..], caller.data_mut()),
    };
    app.memory = memory;
    let outcome = import(app, &mut Memory(bytes));
    crate::chores::catch_up();
    match outcome {
        Ok(()) => Ok(0),
        Err(Errno::FAULT) if memory.is_none() => {
            Err(Error::msg("the module exports no memory named `memory`"))
        }
        Err(Errno::FAULT) => Err(Error::msg("a pointer passed to an import is out of bounds")),
        Err(Errno(number)) => Ok(number.into()),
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
