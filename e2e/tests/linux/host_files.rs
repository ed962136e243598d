//! What a program sees of a granted folder's changes, though the runtime remembers what it has been told.

use pico_e2e::process::{Run, eventually};
use pico_e2e::sandbox::Sandbox;
use std::process::Command;

fn python(sandbox: &Sandbox, script: &str) -> Command {
    sandbox.picodesk(["run", "--dir", "work", "/usr/bin/python3", "--", "-S", "-u", "-c", script])
}

#[test]
fn an_open_file_shows_what_another_descriptor_writes() {
    let sandbox = Sandbox::default();
    sandbox.write("work/note", "old");
    let script = "import os
writer = os.open('work/note', os.O_WRONLY)
reader = os.open('work/note', os.O_RDONLY)
os.write(writer, b'newer')
print(os.read(reader, 9), os.fstat(reader).st_size)";
    assert_eq!(python(&sandbox, script).run().text(), "b'newer' 5");
}

#[test]
fn a_program_that_has_slept_sees_the_hosts_change() {
    let sandbox = Sandbox::default();
    sandbox.write("work/note", "old");
    // The first sleep ends the time for which start-up's answers are believed.
    let script = "import os, time
time.sleep(0.2)
reader = os.open('work/note', os.O_RDONLY)
print(os.path.exists('work/new'))
time.sleep(2)
print(time.time(), os.read(reader, 9).decode(), os.path.exists('work/new'))";
    // An attempt counts only if the host was in time.
    let seen = eventually("a change during the sleep", || {
        sandbox.write("work/note", "old");
        let _ = std::fs::remove_file(sandbox.path("work/new"));
        let program = python(&sandbox, script).start();
        assert_eq!(program.line(), "False");
        sandbox.write("work/note", "newer");
        sandbox.write("work/new", "");
        let changed_at = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
        let line = program.line();
        let (woke_at, seen) = line.split_once(' ').unwrap();
        (changed_at < woke_at.parse().unwrap()).then(|| seen.to_owned())
    });
    assert_eq!(seen, "newer True");
}

#[test]
fn a_folder_too_long_for_one_packet_is_listed_whole() {
    let sandbox = Sandbox::default();
    // Each of these bytes is three when it is escaped, so the folder is small on the host.
    let script = "import os
for number in range(100):
    open(b'work/%d' % number + b'\\xff' * 240, 'w').close()";
    sandbox.write("work/first", "");
    python(&sandbox, script).run().succeeded();
    assert_eq!(python(&sandbox, "import os; print(len(os.listdir('work')))").run().text(), "101");
}

#[test]
fn truncation_takes_the_pages_of_a_private_mapping() {
    let sandbox = Sandbox::default();
    sandbox.write("work/empty", "");
    let script = "import mmap, os
file = os.memfd_create('file')
os.ftruncate(file, 8192)
copy = mmap.mmap(file, 8192, mmap.MAP_PRIVATE)
copy[0] = copy[4096] = 7
os.ftruncate(file, 4096)
os.ftruncate(file, 8192)
print(copy[0], copy[4096])";
    assert_eq!(Command::new("/usr/bin/python3").args(["-c", script]).run().text(), "7 0");
    assert_eq!(python(&sandbox, script).run().text(), "7 0");
}

#[test]
fn a_large_file_reads_the_same_in_small_pieces() {
    let sandbox = Sandbox::default();
    let bytes = pico_e2e::noise(1, 300_001);
    sandbox.write("work/large", &bytes);
    let script = "import os
file = os.open('work/large', os.O_RDONLY)
while piece := os.read(file, 7001):
    os.write(1, piece)";
    assert!(python(&sandbox, script).run().succeeded() == bytes);
}
