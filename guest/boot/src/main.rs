//! The boot block's code: it asks the cache for the runtime, checks it, and jumps to it.
#![no_std]
#![no_main]

use pico_abi::{ARENA_START, Access, BOOT_AREA, BufferId, Error, Gate, PAGE, Source, boot};
use pico_image::Head;
use pico_services::session::REFUSED;
use pico_sys::{Fetcher, Start, calls, post_size};

/// Between the boot block and the stack.
const POST: u64 = ARENA_START + boot::MAX_SIZE as u64;
const _: () = assert!(POST + post_size(1) + (256 << 10) < ARENA_START + BOOT_AREA);

#[unsafe(no_mangle)]
extern "C" fn guest_main(start: &Start) -> ! {
    // SAFETY: this is the only use of that part of the boot area, which stays mapped.
    let ([mut line, ..], block) =
        unsafe { (pico_sys::open_lines(POST, start.address()), start.boot_block()) };
    let Some(Ok((head, _))) = block.map(|block| Head::parse(block.manifest)) else {
        line.refuse(b"the app's manifest is damaged")
    };
    let mut fetcher = Fetcher::for_buffers(line, &head);
    let Ok(base) = pico_sys::random_runtime_base() else {
        fetcher.line.refuse(b"the kernel gives no random bytes")
    };
    // SAFETY: nothing is mapped past the boot area.
    let Some(runtime) = (unsafe { fetcher.fetch(&head.runtime, 0..head.runtime.length, base) }) else {
        fetcher.line.refuse(b"the cache will not send the app's runtime")
    };
    if map_runtime(&head, runtime.buffer, base).is_err() {
        fetcher.line.refuse(b"the app's runtime can't be mapped");
    }
    calls::release(runtime.buffer);
    // SAFETY: the publisher signed this code, and it starts as a guest does.
    let entry: extern "C" fn(Gate, usize, u64, u64) -> ! =
        unsafe { core::mem::transmute(base + u64::from(head.layout.entry)) };
    entry(start.gate, start.boot_length, start.address[0], start.address[1])
}

/// No two of the mappings overlap, since under KVM replacing one costs a flush.
fn map_runtime(head: &Head, buffer: BufferId, base: u64) -> Result<(), Error> {
    let data_start = u64::from(head.layout.data_offset);
    let data_end = head.runtime.length.next_multiple_of(PAGE);
    let zeroes = u64::from(head.layout.memory_size).saturating_sub(data_end);
    // SAFETY: all of it is past the boot area, where only the runtime's own bytes are mapped.
    unsafe {
        calls::map(base, data_start, Access::ReadExecute, (Source::Buffer, buffer, 0))?;
        let data = (Source::Buffer, buffer, data_start);
        calls::map(base + data_start, data_end - data_start, Access::ReadWrite, data)?;
        if zeroes > 0 {
            calls::map_zeroes(base + data_end, zeroes, Access::ReadWrite)?;
        }
    }
    Ok(())
}

#[panic_handler]
fn on_panic(_: &core::panic::PanicInfo<'_>) -> ! {
    calls::exit(REFUSED)
}
