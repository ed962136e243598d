//! Makes calls in children, as its arguments say, and prints what comes back.

use pico_sdk::child::{ByteBuf, Call};
use pico_sdk::{child, keys, links, net};
use std::hint::black_box;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

const BRIEF: Duration = Duration::from_millis(300);
const LONG: Duration = Duration::from_secs(300);

static COUNT: AtomicU32 = AtomicU32::new(0);
static TABLE: Mutex<Vec<u8>> = Mutex::new(Vec::new());

#[link(wasm_import_module = "wasi_snapshot_preview1")]
unsafe extern "C" {
    fn random_get(bytes: *mut u64, length: usize) -> i32;
    fn clock_time_get(clock: u32, precision: u64, time: *mut u64) -> i32;
}

#[child]
fn nothing() {}

#[child(setup = fill_table)]
fn nothing_large() {}

#[child(time = LONG)]
fn greet(name: &str, times: usize) -> Vec<String> {
    vec![format!("Hello, {name}"); times]
}

#[child(time = LONG)]
fn reverse(bytes: &[u8]) -> ByteBuf {
    ByteBuf::from(bytes.iter().rev().copied().collect::<Vec<_>>())
}

#[child(time = LONG)]
fn count() -> (u32, bool) {
    let had_file = std::fs::exists("/tmp/left").unwrap_or(false);
    let _ = std::fs::write("/tmp/left", "over");
    (COUNT.fetch_add(1, Ordering::Relaxed), had_file)
}

#[child(setup = fill_table, time = LONG)]
fn look_up(index: usize) -> Option<u8> {
    TABLE.lock().ok()?.get_mut(index).map(std::mem::take)
}

#[child(time = LONG)]
fn powers_with_none(address: SocketAddr) -> String {
    powers(address)
}

#[child(allow(clock, random, key, attest, network), time = LONG)]
fn powers_with_all(address: SocketAddr) -> String {
    powers(address)
}

#[child(allow(random), time = LONG)]
fn dice() -> Option<u64> {
    random()
}

#[child(memory = 32 << 20, time = LONG)]
fn fail(how: &str) -> usize {
    match how {
        "panic" => panic!("on purpose"),
        "exit" => std::process::exit(3),
        "recurse" => recurse(0),
        "files" => std::fs::File::create("/tmp/big")
            .and_then(|mut file| io::copy(&mut io::repeat(1), &mut file))
            .map_or(0, |_| 1),
        _ => black_box(vec![1u8; 64 << 20]).len(),
    }
}

#[child(time = BRIEF)]
fn never() {
    while black_box(true) {}
}

#[child(allow(clock), time = LONG)]
fn nap(time: Duration) {
    std::thread::sleep(time);
}

#[child(allow(network), time = LONG)]
fn call_up(address: SocketAddr) -> Option<u8> {
    let mut byte = [0];
    io::Read::read_exact(&mut net::connect_to(address, None).ok()?, &mut byte).ok().map(|()| byte[0])
}

fn main() -> io::Result<()> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let address = || words[1].parse::<SocketAddr>().map_err(io::Error::other);
    match &words[0][..] {
        "copy" => {
            println!("{:?}", greet("Zoë", 2).wait());
            let bytes: Vec<u8> = (0..5_000_000u32).map(|index| (index % 251) as u8).collect();
            println!("{:?}", reverse(&bytes).wait().map(|back| back.iter().rev().eq(&bytes)));
        }
        "fresh" => {
            COUNT.store(7, Ordering::Relaxed);
            (0..5).for_each(|_| println!("{:?} {:?}", count().wait(), look_up(1000).wait()));
            println!(
                "{}",
                (0..2)
                    .map(|_| dice().wait().ok().flatten())
                    .collect::<Vec<_>>()
                    .windows(2)
                    .all(|two| two[0] != two[1])
            );
        }
        "powers" => {
            std::fs::write("/data/secret", "x")?;
            println!("{}", powers(address()?));
            [powers_with_none, powers_with_all]
                .iter()
                .try_for_each(|call| address().map(|address| println!("{:?}", call(address).wait())))?;
        }
        "failures" => {
            ["panic", "exit", "recurse", "grow", "files"]
                .iter()
                .for_each(|how| println!("{:?}", fail(how).wait()));
            println!("{:?}\n{:?}", never().wait(), greet("again", 1).wait());
        }
        "together" => {
            let calls: Vec<_> = std::iter::repeat_n(address()?, 4).map(call_up).collect();
            calls.into_iter().for_each(|call| println!("{:?}", call.wait()));
        }
        "crowd" => {
            let mut calls: Vec<_> = (0..40).map(|_| nap(LONG)).collect();
            println!("{}", calls.iter_mut().filter_map(|call| call.wait_for(Some(Duration::ZERO))).count());
            calls.clear();
            println!("{:?}", nap(Duration::ZERO).wait());
            io::stdin().read_line(&mut String::new())?;
        }
        _ => measure(if words[1] == "large" { nothing_large } else { nothing }, words[0] == "ready")?,
    }
    Ok(())
}

/// For each line of input, prints the nanoseconds that one call takes: the median from a ready pool, or else the mean
/// of a run of them.
fn measure(call: fn() -> Call<()>, lets_pool_fill: bool) -> io::Result<()> {
    let timed = |_: usize| {
        if lets_pool_fill {
            std::thread::sleep(Duration::from_millis(10));
        }
        let began = Instant::now();
        call().wait().map(|()| began.elapsed().as_nanos()).map_err(io::Error::other)
    };
    timed(0)?;
    io::stdin().lines().try_for_each(|line| {
        let mut times = (0..line?.parse().unwrap_or(1)).map(timed).collect::<io::Result<Vec<_>>>()?;
        times.sort_unstable();
        writeln!(
            io::stdout(),
            "{}",
            if lets_pool_fill {
                times[times.len() / 2]
            } else {
                times.iter().sum::<u128>() / times.len() as u128
            }
        )
    })
}

fn fill_table() {
    if let Ok(mut table) = TABLE.lock() {
        *table = (0..64u32 << 20).map(|index| (index % 251) as u8).collect();
    }
}

/// What works here.
fn powers(address: SocketAddr) -> String {
    let mut time = 0;
    let tried = [
        // SAFETY: the import writes one number.
        ("clock", unsafe { clock_time_get(0, 0, &raw mut time) } == 0),
        ("random", random().is_some()),
        ("key", keys::for_app().is_ok()),
        ("attest", keys::attest(&[0; 64]).is_ok()),
        ("network", net::connect_to(address, None).is_ok()),
        ("data", std::fs::read("/data/secret").is_ok()),
        ("shell", links::find("!").is_err_and(|error| error.kind() == io::ErrorKind::InvalidInput)),
        ("children", nothing().wait().is_ok()),
    ];
    tried.iter().filter(|(_, works)| *works).map(|(name, _)| *name).collect::<Vec<_>>().join(" ")
}

fn random() -> Option<u64> {
    let mut number = 0;
    // SAFETY: the import writes only those bytes.
    (unsafe { random_get(&raw mut number, 8) } == 0).then_some(number)
}

fn recurse(depth: usize) -> usize {
    if black_box(true) { black_box(recurse(depth + 1)) + 1 } else { depth }
}
