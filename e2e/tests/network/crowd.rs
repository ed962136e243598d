//! Many apps, many launches, and processes that die.

use crate::{RESET, published, with_query};
use pico_e2e::process::{self, Run, Running, eventually};
use pico_e2e::traffic;
use std::time::Duration;

/// How often the threads of these processes have been given a CPU.
fn wakings(processes: &[i32]) -> u64 {
    let threads =
        processes.iter().flat_map(|pid| std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten());
    let count = |thread: i32| {
        let fields = ["voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"];
        fields.iter().filter_map(|field| process::status(thread, field)?.parse::<u64>().ok()).sum::<u64>()
    };
    threads.filter_map(|thread| thread.ok()?.file_name().to_str()?.parse().ok()).map(count).sum()
}

#[test]
fn two_hundred_apps_with_open_connections_never_wake_while_idle() {
    let (sandbox, _origin, [link]) = published(["app"]);
    let server = traffic::serve("127.0.0.1:0", traffic::shout);
    let start = |_| {
        let mut app = sandbox.open(&link, &[]).start();
        assert_eq!(app.ask(&format!("hold {server} 1")), "1");
        app
    };
    let mut apps: Vec<Running> = (0..200).map(start).collect();
    assert_eq!(sandbox.containers().len(), 200);
    let everyone =
        [sandbox.processes(), apps.iter().map(|app| app.child.id().cast_signed()).collect()].concat();
    eventually("two seconds in which no thread runs", || {
        let before = wakings(&everyone);
        std::thread::sleep(Duration::from_secs(2));
        (wakings(&everyone) == before).then_some(())
    });
    apps.iter_mut().for_each(|app| assert_eq!(app.ask(&format!("ask {server} awake")), "AWAKE"));
}

#[test]
fn two_thousand_launches_leave_no_descriptor_thread_or_process_behind() {
    let (sandbox, _origin, [link]) = published(["app"]);
    let server = traffic::serve("127.0.0.1:0", traffic::shout).to_string();
    let launch = |count: usize| {
        for index in 0..count {
            // Half exit, and half are closed with a connection open.
            let mut app = sandbox.open(&link, &[]).start();
            assert_eq!(app.ask(&format!("hold {server} 1")), "1");
            assert!(index % 2 == 0 || app.finish() == Some(0));
        }
    };
    let mut keeper = sandbox.open(&link, &[]).start();
    keeper.ask("let-go");
    let holdings = || {
        let (family, number) = (sandbox.processes(), |text: String| text.parse::<usize>().ok());
        let threads =
            family.iter().filter_map(|&pid| number(process::status(pid, "Threads")?)).sum::<usize>();
        [family.len(), threads, family.iter().map(|&pid| process::descriptors(pid)).sum()]
    };
    launch(20);
    let before = eventually("the core to rest", || {
        let first = holdings();
        std::thread::sleep(Duration::from_millis(500));
        (holdings() == first).then_some(first)
    });
    launch(2000);
    // The cache may let idle connections and threads go meanwhile.
    eventually(&format!("no more than {before:?}"), || {
        holdings().iter().zip(before).all(|(now, then)| *now <= then).then_some(())
    });
}

#[test]
fn a_process_that_dies_takes_only_its_own_work_with_it_and_the_shell_leaves_none_behind() {
    let (sandbox, _origin, [link, other]) = published(["app", "other"]);
    let server = traffic::serve("127.0.0.1:0", traffic::shout);
    let mut app = sandbox.open(&link, &[]).start();
    assert_eq!(app.ask(&format!("hold {server} 1")), "1");
    let own = sandbox.containers();
    let find = format!("find {}", with_query(&other, "serve"));
    let address = app.ask(&find).split(' ').next().unwrap().to_owned();

    assert_eq!(sandbox.helpers("__nat").into_iter().map(process::kill).count(), 1);
    assert_eq!(app.ask("hear"), RESET);
    assert!(app.ask(&format!("ask [{address}]:7 hi")).ends_with("said hi"), "apps need no uplink to talk");
    assert_eq!(app.ask(&format!("hold {server} 1")), "1", "a new uplink takes over");

    assert_eq!(
        sandbox.containers().into_iter().filter(|pid| !own.contains(pid)).map(process::kill).count(),
        1
    );
    assert_eq!(app.ask(&format!("ask {server} alive")), "ALIVE");
    eventually("it to be started again", || {
        Some(app.ask(&find)).filter(|found| found.starts_with("fd70:") && !found.starts_with(&address))
    });

    for victim in ["the command", "the core"] {
        let family = sandbox.processes();
        process::kill(if victim == "the core" { family[0] } else { app.child.id().cast_signed() });
        eventually(victim, || (!family.iter().any(|&pid| process::is_alive(pid))).then_some(()));
        app = sandbox.open(&link, &[]).start();
        assert_eq!(app.ask(&format!("hold {server} 1")), "1");
    }
}
