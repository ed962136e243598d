//! Uses what a threaded program does, and prints results that don't depend on the threads' order.

use rayon::prelude::*;
use std::cell::Cell;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};
use std::sync::{Condvar, Mutex, RwLock, mpsc};
use std::thread;
use std::time::Duration;

macro_rules! try_atomic {
    ($($atomic:ident),*) => {$({
        // Its neighbours show a write that is too wide.
        let row = std::hint::black_box([0, 1, 2].map(|_| $atomic::new(!0 / 3)));
        let atomic = &row[1];
        let answers = [
            atomic.fetch_add(!0 - 4, SeqCst),
            atomic.fetch_sub(200, SeqCst),
            atomic.fetch_and(!0 / 5, SeqCst),
            atomic.fetch_or(!0 / 17, SeqCst),
            atomic.fetch_xor(!0 / 3, SeqCst),
            atomic.swap(!0 - 1, SeqCst),
            atomic.compare_exchange(3, 4, SeqCst, SeqCst).unwrap_err(),
            atomic.compare_exchange(!0 - 1, 9, SeqCst, SeqCst).unwrap(),
        ];
        println!("{answers:?} {row:?}");
    })*};
}

pub fn run() {
    try_atomic!(AtomicU8, AtomicU16, AtomicU32, AtomicU64);
    counters();
    pipeline();
    timeouts();
    growth();
    with_rayon();
}

/// It lasts for many turns, so threads are stopped in the middle of it.
fn counters() {
    thread_local!(static OWN: Cell<u64> = const { Cell::new(0) });
    let atomic = AtomicU64::new(0);
    let locked = Mutex::new(0u64);
    let listed = RwLock::new(Vec::new());
    let count = |step: u64| {
        for _ in 0..500_000 {
            atomic.fetch_add(step, SeqCst);
            *locked.lock().unwrap() += step;
            OWN.set(OWN.get() + step);
        }
        listed.write().unwrap().push(OWN.get());
    };
    thread::scope(|scope| (1..=4).for_each(|step| _ = scope.spawn(move || count(step))));
    let mut own = listed.into_inner().unwrap();
    own.sort();
    println!("{atomic:?} {} {own:?}", locked.into_inner().unwrap());
}

fn pipeline() {
    let (first, mut last) = mpsc::sync_channel::<u64>(0);
    for stage in 1..=8 {
        let (sender, receiver) = mpsc::sync_channel(2);
        let input = std::mem::replace(&mut last, receiver);
        thread::spawn(move || input.iter().try_for_each(|number| sender.send(number * 3 + stage)));
    }
    thread::spawn(move || (0..2000).try_for_each(|number| first.send(number)));
    println!("{}", last.iter().sum::<u64>());
}

fn timeouts() {
    let is_set = Mutex::new(false);
    let changed = Condvar::new();
    let wait =
        |time| changed.wait_timeout_while(is_set.lock().unwrap(), time, |set| !*set).unwrap().1.timed_out();
    println!("{}", wait(Duration::from_millis(5)));
    thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(Duration::from_millis(5));
            *is_set.lock().unwrap() = true;
            changed.notify_all();
        });
        println!("{}", wait(Duration::from_secs(3600)));
    });
}

/// One thread grows the memory, and another copies and prints from the new part.
fn growth() {
    let grow = || [vec![b'a'; 20 << 20], b"the end\n".to_vec()].concat();
    let made = thread::spawn(grow).join().unwrap();
    let copy = std::hint::black_box(made.clone());
    print!("{}", str::from_utf8(&copy[copy.len() - 10..]).unwrap());
}

fn with_rayon() {
    let mut numbers: Vec<u64> =
        (0..200_000u64).into_par_iter().map(|number| number * 7919 % 10_007).collect();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    pool.install(|| numbers.par_sort());
    let weighted =
        || numbers.par_iter().enumerate().map(|(index, number)| index as u64 * number).sum::<u64>();
    println!("{} {:?}", pool.install(weighted), pool.broadcast(|context| context.index()));
}
