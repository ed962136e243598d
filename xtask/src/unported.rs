//! Builds the programs of `e2e/unported`: each for its own target, and one for the host to compare with.

use crate::shell::{Result, cargo, run};
use crate::system;

pub const WORKSPACE: &str = "e2e/unported";
const HOST: &str = "x86_64-unknown-linux-gnu";
/// Each is a package, and a target to build it for.
const BUILDS: [(&str, &str); 3] =
    [("component", "wasm32-wasip2"), ("threaded", "wasm32-wasip1-threads"), ("threaded", HOST)];

pub fn build() -> Result {
    each("build", &[])
}

pub fn lint() -> Result {
    each("clippy", &["--", "-D", "warnings"])
}

fn each(verb: &str, more: &[&str]) -> Result {
    for (package, target) in BUILDS {
        system::rust_part("target", target)?;
        run(cargo(WORKSPACE, verb).args(["--package", package, "--target", target]).args(more))?;
    }
    Ok(())
}
