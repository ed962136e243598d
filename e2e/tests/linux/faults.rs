//! Programs that go wrong. Nothing outside their container may be the worse for it.

use crate::machine::{Machine, Way};
use crate::native;
use pico_e2e::process::{self, Run};

const TIMED_OUT: i32 = 124;
const OVER_A_LIMIT: i32 = 134;

fn machine() -> Machine {
    let machine = Machine::new(Way::Run);
    machine.build_native(native::FIXED_ADDRESSES);
    machine
}

#[test]
fn a_crash_ends_only_its_own_process() {
    let script = "./native crash || echo $?; echo alive";
    assert_eq!(machine().bash(script).text(), "139\nalive");
}

#[test]
fn a_crash_of_the_first_process_gives_a_shells_status() {
    assert_eq!(machine().picodesk(["run", "work/native", "crash"]).run().status, 128 + libc::SIGSEGV);
}

#[test]
fn a_deadlocked_process_can_be_killed_from_inside() {
    let script = "exec 3< <(exec ./native deadlock); read -u 3 word; kill $!; wait $! || echo $word $?";
    assert_eq!(machine().bash(script).text(), "stuck 143");
}

#[test]
fn a_deadlocked_container_ends_at_its_timeout() {
    let ran = machine().picodesk(["run", "--timeout", "5", "work/native", "deadlock"]).run();
    ran.failed(TIMED_OUT, "--timeout");
    assert_eq!(ran.stdout, b"stuck\n");
}

#[test]
fn a_fork_bomb_makes_no_process_on_the_host() {
    let machine = machine();
    let mut bomb =
        machine.picodesk(["run", "--memory", "256MiB", "--timeout", "5", "work/native", "fork-bomb"]).start();
    assert_eq!(bomb.line(), "forking");
    assert_eq!(machine.bash("echo unharmed").text(), "unharmed");
    let family = process::family(bomb.child.id().cast_signed());
    assert!(family.len() <= 3, "there should be only the command, its nursery and one container: {family:?}");
    let status = bomb.finish();
    assert!(matches!(status, Some(TIMED_OUT | OVER_A_LIMIT)), "{status:?}");
    process::eventually("them all to end", || {
        (!family.iter().any(|&pid| process::is_alive(pid))).then_some(())
    });
}

#[test]
fn a_32_bit_system_call_never_reaches_the_host() {
    let machine = machine();
    let outside = machine.path("outside");
    let ran = machine.picodesk(["run", "work/native", "int80"]).arg(&outside).run();
    assert!(!outside.exists());
    let said = String::from_utf8(ran.stdout).unwrap();
    let is_refused = said == format!("calling\n-{}\n", libc::ENOSYS);
    let is_fatal = said == "calling\n" && ran.status > 128;
    assert!(is_refused || is_fatal, "{}: {said}{}", ran.status, ran.stderr);
}

#[test]
fn a_call_that_is_not_supported_is_logged_once() {
    let number = libc::SYS_io_uring_setup.to_string();
    let ran = machine().picodesk(["run", "work/native", "call", &number]).env("PICODESK_LOG", "warn").run();
    let names_it =
        |line: &&str| line.contains("runtime says") && (line.contains(&number) || line.contains("io_uring"));
    assert_eq!(ran.stderr.lines().filter(names_it).count(), 1, "{}", ran.stderr);
    assert_eq!(ran.text(), ["-1 ENOSYS"; 3].join("\n"));
}
