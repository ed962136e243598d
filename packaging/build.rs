//! Builds the boot block's code and the runtimes, for `src/guest.rs` to embed.

#[path = "build/guest.rs"]
mod guest;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut programs = vec!["boot", "runtime"];
    if cfg!(feature = "whole") {
        programs.extend(["component-runtime", "linux-runtime"]);
    }
    guest::build(&programs)
}
