//! Native guests that misbehave. The boot block's manifest names the one to be, and may add an argument.
//!
//! Each exits 0 if the kernel held, or with the number of the step at which it didn't. Some never get that far.
#![no_std]
#![no_main]

mod calls;
mod family;
mod greed;
mod script;
mod sharing;
mod trapping;

use pico_abi::{ARENA_START, Address, BOOT_AREA, Header, Service};
use pico_sys::{Line, Start};

/// Free space for a guest's experiments.
const SCRATCH: u64 = ARENA_START + 2 * BOOT_AREA;

pub struct Guest {
    start: Start,
    line: Line,
    argument: &'static [u8],
}

#[unsafe(no_mangle)]
extern "C" fn guest_main(start: &Start) -> ! {
    // SAFETY: the boot area stays mapped, and nothing else uses its middle.
    let ([line, ..], block) =
        unsafe { (pico_sys::open_lines(ARENA_START + (128 << 10), start.address()), start.boot_block()) };
    let manifest = block.map_or(&[][..], |block| block.manifest);
    let (name, argument) =
        manifest.split_at(manifest.iter().position(|&byte| byte == b' ').unwrap_or(manifest.len()));
    let guest = &mut Guest { start: *start, line, argument: argument.get(1..).unwrap_or_default() };
    match name {
        b"system-call" => calls::system_call(guest),
        b"legacy-system-call" => calls::legacy_system_call(),
        b"privileged" => calls::privileged(guest),
        b"wild-pointers" => calls::wild_pointers(),
        b"random-calls" => calls::random_calls(guest),
        b"faults" => calls::faults(),
        b"cleared-ahead" => calls::cleared_ahead(guest),
        b"keys" => calls::keys(guest),
        b"attest" => calls::attest(guest),
        b"parent" => family::parent(guest),
        b"breed" => family::breed(guest),
        b"" if block.is_none() => family::child(guest),
        b"script" => script::follow(guest),
        b"listen" => script::listen(),
        b"forge-source" => sharing::forge_source(guest),
        b"write-sealed" => sharing::write_sealed(guest),
        b"overdraw" => sharing::overdraw(guest),
        b"draw" => sharing::draw(guest),
        b"spin" => greed::spin(guest),
        b"flood" => greed::flood(guest),
        b"count" => greed::count(guest),
        b"take-memory" => greed::take_memory(),
        b"take-page-tables" => greed::take_page_tables(),
        b"hoard-buffers" => greed::hoard_buffers(),
        b"trapped-calls" => trapping::trapped_calls(),
        b"borrowed-call" => trapping::borrowed_call(guest),
        b"own-fs" => trapping::own_fs(),
        b"low-range" => trapping::low_range(),
        b"shared-memory" => trapping::shared_memory(guest),
        b"take-shared-memory" => trapping::take_shared_memory(),
        _ => check(false, 255),
    }
    pico_sys::calls::exit(0)
}

impl Guest {
    /// Sends eight bytes to the test, as a bare IPv6 packet.
    fn say(&self, words: u64, buffer: pico_abi::BufferId) -> Result<(), pico_abi::Error> {
        self.send(self.start.address(), Service::SHELL.address(), words, buffer)
    }

    fn send(
        &self,
        from: Address,
        to: Address,
        words: u64,
        buffer: pico_abi::BufferId,
    ) -> Result<(), pico_abi::Error> {
        let mut packet = [0; 48];
        packet[..40].copy_from_slice(zerocopy::IntoBytes::as_bytes(&Header::new(
            from,
            to,
            Header::NO_NEXT_HEADER,
            8,
        )));
        packet[40..].copy_from_slice(&words.to_le_bytes());
        pico_sys::calls::send(&packet, buffer)
    }
}

fn check(holds: bool, step: u8) {
    if !holds {
        pico_sys::calls::exit(step);
    }
}

/// Makes a Linux system call, which only works if the guest is running natively.
///
/// # Safety
/// None to speak of: these guests mean harm.
unsafe fn linux(number: u64, arguments: [u64; 6]) -> i64 {
    let result;
    // SAFETY: see above.
    unsafe {
        core::arch::asm!("syscall", inlateout("rax") number => result, in("rdi") arguments[0], in("rsi") arguments[1],
            in("rdx") arguments[2], in("r10") arguments[3], in("r8") arguments[4], in("r9") arguments[5],
            out("rcx") _, out("r11") _);
    }
    result
}

#[panic_handler]
fn on_panic(_: &core::panic::PanicInfo<'_>) -> ! {
    pico_sys::calls::exit(254)
}
