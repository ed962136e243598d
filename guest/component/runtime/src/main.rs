//! The runtime of a Wasm component: the library OS, with Wasmtime on top of it.
#![no_std]
#![no_main]

use pico_os::memory::Heap;

#[global_allocator]
static HEAP: Heap = Heap;

#[unsafe(no_mangle)]
extern "C" fn guest_main(start: &pico_sys::Start) -> ! {
    // SAFETY: this is the program's entry, so it runs once and before anything else.
    unsafe { pico_os::start(start, &pico_component::Components) }
}

#[panic_handler]
fn on_panic(panic: &core::panic::PanicInfo<'_>) -> ! {
    pico_os::report::panic(panic)
}
