//! Does with threads what its argument names.

#[cfg(target_os = "wasi")]
mod blocking;
mod tour;

use std::io::BufRead;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

fn main() {
    match std::env::args().nth(1).unwrap_or_default().as_str() {
        "tour" => tour::run(),
        "spin" => spin(),
        "limit" => limit(),
        "panic" => _ = thread::spawn(fail_in_a_thread).join(),
        "exit" => _ = thread::spawn(|| std::process::exit(7)).join(),
        "overflow" => _ = thread::Builder::new().stack_size(64 << 20).spawn(|| recurse(0)).unwrap().join(),
        #[cfg(target_os = "wasi")]
        "flood" => blocking::flood(),
        #[cfg(target_os = "wasi")]
        "block" => blocking::run(),
        #[cfg(target_os = "wasi")]
        "draw" => blocking::draw(),
        "" => crowd(),
        other => panic!("there is no mode {other}"),
    }
}

fn spawn_small<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> std::io::Result<JoinHandle<T>> {
    thread::Builder::new().stack_size(32 << 10).spawn(work)
}

#[inline(never)]
fn fail_in_a_thread() {
    panic!("on purpose");
}

fn recurse(depth: u64) -> u64 {
    if std::hint::black_box(depth) == u64::MAX { 0 } else { recurse(depth + 1) ^ std::hint::black_box(depth) }
}

/// Neither thread makes a call while it waits for the other, and a third never stops.
fn spin() {
    static TURN: AtomicUsize = AtomicUsize::new(0);
    let play = |first: usize| {
        for turn in (first..10).step_by(2) {
            while TURN.load(Relaxed) != turn {}
            TURN.store(turn + 1, Relaxed);
        }
    };
    thread::spawn(|| while TURN.load(Relaxed) != usize::MAX {});
    let other = thread::spawn(move || play(1));
    play(0);
    other.join().unwrap();
    thread::sleep(Duration::from_millis(1));
    println!("{} turns", TURN.load(Relaxed));
}

/// Starts threads until that fails, lets them end, and starts one more.
fn limit() {
    static MAY_END: AtomicBool = AtomicBool::new(false);
    let wait = || {
        while !MAY_END.load(Relaxed) {
            thread::park();
        }
    };
    let threads: Vec<_> = std::iter::from_fn(|| spawn_small(wait).ok()).collect();
    println!("{} threads", threads.len());
    MAY_END.store(true, Relaxed);
    for thread in threads {
        thread.thread().unpark();
        thread.join().unwrap();
    }
    println!("{}", spawn_small(|| "and again").unwrap().join().unwrap());
}

/// Keeps 1,024 threads, each with a count of its own, and one that spins. Each line of input has them all count.
fn crowd() {
    const COUNT: usize = 1024;
    static SPINS: AtomicUsize = AtomicUsize::new(0);
    let barrier = Arc::new(Barrier::new(COUNT + 1));
    let (sender, receiver) = mpsc::channel();
    for _ in 0..COUNT {
        let barrier = barrier.clone();
        let sender = sender.clone();
        let count = move || {
            for round in 1usize.. {
                barrier.wait();
                sender.send(round).unwrap();
            }
        };
        spawn_small(count).unwrap();
    }
    thread::spawn(|| {
        loop {
            SPINS.fetch_add(1, Relaxed);
        }
    });
    for _ in std::io::stdin().lock().lines() {
        let spins = SPINS.load(Relaxed);
        barrier.wait();
        let sum: usize = receiver.iter().take(COUNT).sum();
        while SPINS.load(Relaxed) == spins {}
        println!("{sum}");
    }
}
