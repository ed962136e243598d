//! `e2e/programs/native.c`, built on the host in each way that a program can be linked.

use pico_e2e::process::Run;
use pico_e2e::top;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const POSITION_INDEPENDENT: &str = "gcc -fPIE -pie";
pub const FIXED_ADDRESSES: &str = "gcc -no-pie";
pub const STATIC: &str = "gcc -static";
pub const STATIC_POSITION_INDEPENDENT: &str = "gcc -fPIE -static-pie";
pub const MUSL: &str = "musl-gcc";
pub const STATIC_MUSL: &str = "musl-gcc -static";
const COMPILERS: [&str; 6] =
    [POSITION_INDEPENDENT, FIXED_ADDRESSES, STATIC, STATIC_POSITION_INDEPENDENT, MUSL, STATIC_MUSL];

/// The emulated machine compiles slowly, and can't write to the target folder. So this comes before it starts.
pub fn build_all() {
    for compiler in COMPILERS {
        program(compiler);
    }
}

/// Returns the program's path, after building it if no test has built this source with this compiler.
pub fn program(compiler: &str) -> PathBuf {
    let source = top().join("e2e/programs/native.c");
    let recipe = format!("{compiler}\n{}", fs::read_to_string(&source).unwrap());
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("native");
    let program = folder.join(blake3::hash(recipe.as_bytes()).to_string());
    if program.exists() {
        return program;
    }
    fs::create_dir_all(&folder).unwrap();
    // Another test may be building it too, so it takes its name only when it is whole.
    let draft = tempfile::NamedTempFile::new_in(&folder).unwrap().into_temp_path();
    let mut words = compiler.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command.args(words).args(["-pthread", "-o"]).arg(&draft).arg(source).run().succeeded();
    draft.persist(&program).unwrap();
    program
}
