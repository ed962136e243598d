//! Calls each function of WASI 0.2's `wasi:cli`, and prints its answers, for comparison with Wasmtime's.
//!
//! Its argument names an empty folder. Its sockets talk only to each other.

/// Prints each expression with its value.
macro_rules! show {
    ($($call:expr),* $(,)?) => {{
        $(println!("{} = {:?}", stringify!($call).replace('\n', " "), $call);)*
    }};
}

mod files;
mod sockets;

use wasip2::cli::{environment, stderr, stdin, stdout, terminal_stderr, terminal_stdin, terminal_stdout};
use wasip2::clocks::{monotonic_clock, wall_clock};
use wasip2::io::poll::poll;
use wasip2::random::{insecure, insecure_seed, random};

const MILLISECOND: u64 = 1_000_000;

fn main() {
    surroundings();
    clocks_and_chance();
    files::survey(&environment::get_arguments()[1]);
    sockets::survey();
    println!("the end");
}

fn surroundings() {
    let input = stdin::get_stdin();
    show!(
        environment::get_arguments().len(),
        environment::initial_cwd(),
        terminal_stdin::get_terminal_stdin().is_some(),
        terminal_stdout::get_terminal_stdout().is_some(),
        terminal_stderr::get_terminal_stderr().is_some(),
        input.read(0),
        input.blocking_read(2),
        input.blocking_skip(1),
        stdout::get_stdout().blocking_splice(&input, 2),
        input.blocking_read(100),
        input.blocking_read(100),
        stderr::get_stderr().blocking_flush(),
    );
}

fn clocks_and_chance() {
    let began = monotonic_clock::now();
    let soon = monotonic_clock::subscribe_duration(5 * MILLISECOND);
    let never = monotonic_clock::subscribe_instant(u64::MAX);
    let past = monotonic_clock::subscribe_instant(0);
    past.block();
    show!(
        never.ready(),
        past.ready(),
        poll(&[&never, &past, &past]),
        poll(&[&never, &soon]),
        monotonic_clock::now() - began >= 5 * MILLISECOND,
        monotonic_clock::resolution() <= MILLISECOND,
        wall_clock::now().seconds > 1_700_000_000,
        wall_clock::resolution().seconds,
        random::get_random_bytes(1000).len(),
        random::get_random_bytes(16) != random::get_random_bytes(16),
        random::get_random_u64() != random::get_random_u64(),
        insecure::get_insecure_random_bytes(3).len(),
        insecure::get_insecure_random_u64() != insecure::get_insecure_random_u64(),
        insecure_seed::insecure_seed() != (0, 0),
    );
}
