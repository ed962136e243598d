//! Builds the boot block's code and the runtimes, for `src/guest.rs` to embed.

#[path = "build/guest.rs"]
mod guest;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    guest::build(&["boot", "runtime", "component-runtime", "linux-runtime"])
}
