//! The functions that Wasmtime expects of an operating system. Each returns zero for success.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ptr::null_mut;
use pico_abi::{Access, Error, PAGE};
use pico_os::{Fault, Local, app_memory, pager, tasks};
use wasmtime::{Config, Engine, Module};
use zerocopy::{IntoBytes, TryFromBytes};

/// Wasmtime's handler of faults. It returns only if the fault is not in Wasm code.
type TrapHandler = extern "C" fn(ip: usize, fp: usize, has_address: bool, address: usize);

static PLATFORM: Local<Platform> =
    Local::new(Platform { trap_handler: None, thread_locals: Vec::new(), initial_end: None });

/// What Wasmtime has left with its operating system.
struct Platform {
    trap_handler: Option<TrapHandler>,
    /// By task.
    thread_locals: Vec<[*mut u8; 2]>,
    /// Where the memory that Wasmtime is about to reserve will end at first, counting the guard before it.
    initial_end: Option<u64>,
}

/// Tells Wasmtime that the code is executable already, as the pager maps it.
struct CodeInPlace;

impl wasmtime::CustomCodeMemory for CodeInPlace {
    fn required_alignment(&self) -> usize {
        PAGE as usize
    }

    fn publish_executable(&self, _: *const u8, _: usize) -> wasmtime::Result<()> {
        Ok(())
    }

    fn unpublish_executable(&self, _: *const u8, _: usize) -> wasmtime::Result<()> {
        Ok(())
    }
}

/// Makes an engine that runs the image's code where it lies.
pub fn engine(mut config: Config) -> wasmtime::Result<Engine> {
    config.with_custom_code_memory(Some(Arc::new(CodeInPlace)));
    // SAFETY: the code was chosen for this CPU's level, so the CPU has whatever it asks for.
    unsafe { config.detect_host_feature(|_| Some(true)) };
    Engine::new(&config)
}

/// Says that this module is the next to be instantiated, so that its memory can be placed well.
pub fn expect_instance(module: &Module) {
    const WASM_PAGE: u64 = 64 << 10;
    let pages = module.resources_required().max_initial_memory_size;
    let guard = module.engine().get_memory_guard_size();
    let initial_end = pages.and_then(|pages| pages.checked_mul(WASM_PAGE)?.checked_add(guard));
    PLATFORM.with(|platform| platform.initial_end = initial_end);
}

/// Turns a fault in Wasm code into a trap. For any other, it returns.
pub fn raise_trap(fault: &Fault) {
    let Some(handler) = PLATFORM.with(|platform| platform.trap_handler) else { return };
    let address = fault.address.unwrap_or(0);
    handler(
        fault.instruction as usize,
        fault.frame_pointer as usize,
        fault.address.is_some(),
        address as usize,
    );
}

/// Wasmtime's protection bits are the kernel's.
fn with_access(bits: u32, work: impl FnOnce(Access) -> Result<(), Error>) -> i32 {
    let access = Access::try_read_from_bytes(u64::from(bits).as_bytes()).map_err(|_| Error::Invalid);
    status(access.and_then(work))
}

fn status(result: Result<(), Error>) -> i32 {
    result.map_or_else(|error| error as i32, |()| 0)
}

#[unsafe(no_mangle)]
extern "C" fn wasmtime_mmap_new(size: u64, protection: u32, result: &mut u64) -> i32 {
    with_access(protection, |access| {
        let initial_end = PLATFORM.with(|platform| platform.initial_end.take_if(|_| access == Access::None));
        *result = match initial_end {
            Some(initial_end) => app_memory::reserve_heap(size, initial_end)?,
            None => app_memory::map(size, access)?,
        };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wasmtime_mmap_remap(address: u64, size: u64, protection: u32) -> i32 {
    // SAFETY: Wasmtime passes a range of its own, whose contents it has done with.
    with_access(protection, |access| unsafe { app_memory::replace(address, size, access) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wasmtime_munmap(address: u64, size: u64) -> i32 {
    // SAFETY: Wasmtime passes a range of its own, which it won't use again.
    status(unsafe { app_memory::unmap(address, size) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wasmtime_mprotect(address: u64, size: u64, protection: u32) -> i32 {
    // SAFETY: Wasmtime passes a range of its own, and keeps to the access that it asks for.
    with_access(protection, |access| unsafe { app_memory::protect(address, size, access) })
}

#[unsafe(no_mangle)]
extern "C" fn wasmtime_page_size() -> u64 {
    PAGE
}

#[unsafe(no_mangle)]
extern "C" fn wasmtime_init_traps(handler: TrapHandler) -> i32 {
    PLATFORM.with(|platform| platform.trap_handler = Some(handler));
    0
}

/// A memory's image is known by its address in the code. Given none, Wasmtime copies instead.
#[unsafe(no_mangle)]
extern "C" fn wasmtime_memory_image_new(source: u64, length: u64, result: &mut u64) -> i32 {
    *result = if pager::can_alias(source, length) { source } else { 0 };
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wasmtime_memory_image_map_at(image: u64, address: u64, length: u64) -> i32 {
    // SAFETY: Wasmtime passes a range of its own, which the image is to replace.
    status(unsafe { app_memory::map_from_code(image, address, length) })
}

#[unsafe(no_mangle)]
extern "C" fn wasmtime_memory_image_free(_: u64) {}

#[unsafe(no_mangle)]
extern "C" fn wasmtime_tls_get(slot: usize) -> *mut u8 {
    let task = tasks::current().index();
    PLATFORM.with(|platform| platform.thread_locals.get(task).map_or(null_mut(), |slots| slots[slot]))
}

#[unsafe(no_mangle)]
extern "C" fn wasmtime_tls_set(slot: usize, value: *mut u8) {
    let task = tasks::current().index();
    PLATFORM.with(|platform| {
        if platform.thread_locals.len() <= task {
            platform.thread_locals.resize(task + 1, [null_mut(); 2]);
        }
        platform.thread_locals[task][slot] = value;
    });
}
