//! The `pico` imports for keys and attestation. `docs/attestation.md` describes them.

use crate::app::App;
use crate::wasm_memory::define;
use pico_abi::KeyScope;
use pico_services::files::Errno;
use pico_sys::calls;
use wasmtime::Linker;

/// The app gets a key of its own, so that nothing it does with it can weaken `/data` or the cache's MACs.
const CONTEXT: &str = "picodesk key for the app itself 1";

pub fn link(linker: &mut Linker<App>, wanted: &[&str]) -> wasmtime::Result<()> {
    define!(linker, wanted, "pico", |app, memory| {
        app_key(scope: u32, out: u32) => {
            let scope = *[KeyScope::App, KeyScope::BootBlock].get(scope as usize).ok_or(Errno::INVAL)?;
            memory.set(out, &blake3::derive_key(CONTEXT, &calls::app_key(scope).map_err(|_| Errno::NOTSUP)?))
        };
        attest(data: u32, out: u32) => memory.set(out, &calls::attest(&memory.get(data, 0)?).map_err(|_| Errno::NOTSUP)?);
    });
    Ok(())
}
