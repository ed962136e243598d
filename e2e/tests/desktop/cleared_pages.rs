//! What becomes of the pages that a spare container has cleared ahead.

use crate::desk::Desk;
use pico_abi::CLEARED_AHEAD;
use pico_e2e::app;
use pico_e2e::process::{Run, eventually};

/// It grows by 45 pages of 64 KiB, and presents those as its frame without writing to them.
const GROWS_FOR_ITS_FRAME: &str = r#"(module
    (import "pico" "canvas_open" (func $open (param i32) (result i32)))
    (import "pico" "canvas_present" (func $present (param i32 i32 i32 i32 i32) (result i32)))
    (import "pico" "event_wait" (func $wait (param i32 i32 i64 i32) (result i32)))
    (memory (export "memory") 1)
    (func (export "_start")
        (drop (call $open (i32.const 0)))
        (drop (memory.grow (i32.const 45)))
        (drop (call $present (i32.const 65536) (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 1)))
        (loop $again
            (drop (call $wait (i32.const 64) (i32.const 1) (i64.const -1) (i32.const 32)))
            (br $again))))"#;

/// How many KiB of a container's memory are in the mappings that reach into those pages.
fn resident(pid: i32) -> u64 {
    let mappings = std::fs::read_to_string(format!("/proc/{pid}/smaps")).unwrap();
    let hex = |word| u64::from_str_radix(word, 16).unwrap();
    let mut is_counted = false;
    let mut total = 0;
    for line in mappings.lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        if let Some((start, end)) = words[0].split_once('-') {
            is_counted = hex(start) < CLEARED_AHEAD.end && hex(end) > CLEARED_AHEAD.start;
        } else if is_counted && words[0] == "Rss:" {
            total += words[1].parse::<u64>().unwrap();
        }
    }
    total
}

/// Returns the spare containers, once both are ready.
fn spares(desk: &Desk) -> Vec<i32> {
    eventually("two spare containers", || {
        let cleared: Vec<_> =
            desk.helpers("__nursery").into_iter().filter(|&pid| resident(pid) == 4096).collect();
        (cleared.len() == 2).then_some(cleared)
    })
}

#[test]
fn an_apps_first_growth_has_them_and_the_rest_go_at_its_first_frame() {
    let desk = Desk::new(&[]);
    let module = desk.write("grows.wasm", wat::parse_str(GROWS_FOR_ITS_FRAME).unwrap());
    desk.pack(module, &desk.origin.as_ref().unwrap().url, &[]);
    let spares = spares(&desk);
    desk.show("grows");
    let container = desk.containers()[0];
    assert!(spares.contains(&container));
    // The memory's first page may be in the same mapping.
    eventually("only the growth to stay", || {
        (45 * 64..=46 * 64).contains(&resident(container)).then_some(())
    });
}

#[test]
fn an_app_with_no_window_keeps_none() {
    let desk = Desk::new(&[]);
    let link = desk.pack(app("probe"), &desk.origin.as_ref().unwrap().url, &[]);
    let spares = spares(&desk);
    let mut probe = desk.open(&link, &["script"]).start();
    assert_eq!(probe.ask("save /tmp/note text"), "done");
    let container = desk.containers()[0];
    assert!(spares.contains(&container));
    assert_eq!(resident(container), 0);
}
