//! A nursery and nothing else, since a small process is quicker to start, to fork and to end.
//!
//! Its second argument is the release that its parent needs. If that is another, the parent's own program takes over.

use std::os::unix::process::{CommandExt, parent_id};
use std::process::Command;

fn main() -> std::io::Result<()> {
    let mut arguments = std::env::args_os().skip(1);
    let (role, release) = (arguments.next(), arguments.next());
    if release.is_some_and(|release| release == env!("CARGO_PKG_VERSION")) {
        return pico_kernel::nursery_main();
    }
    Err(Command::new(format!("/proc/{}/exe", parent_id())).arg0("picodesk").args(role).exec())
}
