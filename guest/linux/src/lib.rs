//! Runs Linux programs on the library OS. Their system calls are answered here, inside the container, and none is
//! passed on to the host. `docs/linux.md` explains how.
//!
//! A module uses only those in the rows below its own.
//!
//! | Modules | Job |
//! |---|---|
//! | `personality`, `mounts` | What the library OS calls: it builds the tree of files, and starts the first program |
//! | `desktop` | The X server, links and sound of a graphical app |
//! | `embedding` | What the runtime's own tasks use to start programs |
//! | `calls` | The table of system calls, and each thread's loop |
//! | `startup` | The snapshot of a desktop app's start-up |
//! | `net`, `proc`, `grants` | Sockets, `/proc`, and the host's folders |
//! | `devices`, `exec` | Pipes, terminals and other files of the runtime's own; the ELF loader |
//! | `process` | Processes, threads, signals and futexes |
//! | `fs` | Names, inodes and open files |
//! | `memory` | Address spaces |
//! | `cpu`, `wait`, `timers`, `contents` | Running a program's code; waiting; a file's bytes |
//! | `clock`, `random`, `repeatable`, `range_map`, `errno` | The base |
#![cfg_attr(not(test), no_std)]

extern crate alloc;

mod calls;
mod clock;
mod contents;
mod cpu;
mod desktop;
mod devices;
mod embedding;
mod errno;
mod exec;
mod fs;
mod grants;
mod memory;
mod mounts;
mod net;
mod personality;
mod proc;
mod process;
mod random;
mod range_map;
mod repeatable;
mod startup;
mod timers;
mod wait;

pub use personality::Linux;
