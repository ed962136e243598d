//! Linux's system calls, a module for each family; and the loop in which a thread makes them.

mod attributes;
mod clocks;
mod descriptors;
mod futexes;
mod handler;
mod identity;
mod io;
mod locks;
mod mappings;
mod messages;
pub mod paths;
mod polling;
mod processes;
mod settings;
mod signals;
mod sockets;
mod splicing;
mod table;
mod thread_loop;
mod time_values;
mod timers;
mod waiting;

pub use thread_loop::{run_thread, start_tracing};
