//! Builds programs of the guest workspace, from the build script of a crate one level below the top.
//!
//! `cargo install --git` ignores the repository's Cargo configuration, so every flag is given here. The target
//! is the host's own, without its C library: `x86_64-unknown-none` would need installing, and has no SSE.

use std::error::Error;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const TARGET: &str = "x86_64-unknown-linux-gnu";
/// Set when the nested Cargo runs this same program in front of rustc.
const AS_WRAPPER: &str = "PICODESK_GUEST_RUSTC";

/// For each program, writes to `OUT_DIR` its memory as `NAME.bin`, and as `NAME.rs` an array of its entry,
/// the offset of its data, and its size in memory.
pub fn build(programs: &[&str]) -> Result<(), Box<dyn Error>> {
    if env::var_os(AS_WRAPPER).is_some() {
        return wrap_rustc();
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let top = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..").canonicalize()?;
    // Beside the profile's folder, so that every build script and every change of features shares it.
    let target = out.ancestors().nth(4).ok_or("OUT_DIR is too shallow")?.join("guest");
    for watched in ["guest", "protocol", "e2e/hostile"] {
        println!("cargo::rerun-if-changed={}", top.join(watched).display());
    }
    for program in programs {
        cargo(&top, &target, program)?;
        let (memory, layout) = flatten(&fs::read(target.join(TARGET).join("release").join(program))?)
            .ok_or("a guest is not valid ELF")?;
        write_if_changed(&out.join(format!("{program}.bin")), &memory)?;
        write_if_changed(&out.join(format!("{program}.rs")), format!("{layout:?}").as_bytes())?;
    }
    Ok(())
}

fn cargo(top: &Path, target: &Path, program: &str) -> Result<(), Box<dyn Error>> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let mut flags = vec![
        "-Ctarget-feature=+crt-static".to_owned(),
        "-Cforce-unwind-tables=no".to_owned(),
        format!("--remap-path-prefix={}=picodesk", top.display()),
    ];
    // No path of the builder's may reach the runtime, which is to be the same bytes for every publisher.
    for registry in home.and_then(|home| fs::read_dir(home.join("registry/src")).ok()).into_iter().flatten() {
        flags.push(format!("--remap-path-prefix={}=crates", registry?.path().display()));
    }
    let rustc = |question: &str| -> Result<String, Box<dyn Error>> {
        Ok(String::from_utf8(Command::new(env::var("RUSTC")?).arg(question).output()?.stdout)?)
    };
    // Where the standard library's source is installed, rustc names that in place of its usual stand-in.
    if let Some(commit) = rustc("-vV")?.lines().find_map(|line| line.strip_prefix("commit-hash: ")) {
        flags.push(format!(
            "--remap-path-prefix={}/lib/rustlib/src/rust=/rustc/{commit}",
            rustc("--print=sysroot")?.trim()
        ));
    }
    let mut command = Command::new(env::var("CARGO")?);
    command.env("RUSTC_WRAPPER", env::current_exe()?).env(AS_WRAPPER, "1");
    command.args([
        "rustc",
        "--release",
        "--locked",
        "--target",
        TARGET,
        "--package",
        &format!("pico-{program}"),
        "--target-dir",
    ]);
    command.arg(target).args([
        "--",
        "-Clink-arg=-nostartfiles",
        "-Clink-arg=-nostdlib",
        "-Clink-arg=-Wl,-z,norelro,--build-id=none",
    ]);
    if program.ends_with("runtime") {
        // Its code and constants are one segment, padded to fill a large page: under KVM that is one fault, not hundreds.
        command.arg("-Clink-arg=-Wl,--no-rosegment,-z,separate-loadable-segments,-z,max-page-size=0x200000");
    } else {
        // A boot block is all one mapping, so padding to pages would only make it longer.
        command.arg("-Clink-arg=-Wl,-z,max-page-size=64,-z,common-page-size=64");
    }
    for (name, _) in env::vars()
        .filter(|(name, _)| name.starts_with("CARGO_PROFILE_") || name.starts_with("CARGO_FEATURE_"))
    {
        command.env_remove(name);
    }
    // With it, some libraries use nightly features, and the bytes differ.
    command.env_remove("RUSTC_BOOTSTRAP");
    command.env_remove("RUSTC_WORKSPACE_WRAPPER").env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    if command.current_dir(top.join("guest")).status()?.success() {
        Ok(())
    } else {
        Err(format!("the guest `{program}` did not build").into())
    }
}

/// Cargo salts a crate's symbols with its path, which would make the code depend on where the checkout is.
fn wrap_rustc() -> Result<(), Box<dyn Error>> {
    let ours = env::var("CARGO_PKG_NAME").ok().filter(|name| name.starts_with("pico-"));
    let mut words = env::args().skip(1).map(|word| match &ours {
        Some(name) if word.starts_with("metadata=") => format!("metadata={name}"),
        _ => word,
    });
    Err(Command::new(words.next().ok_or("no compiler was named")?).args(words).exec().into())
}

/// Lays the loadable segments of an ELF file out as they are in memory.
fn flatten(elf: &[u8]) -> Option<(Vec<u8>, [usize; 3])> {
    const LOAD: usize = 1;
    const WRITABLE: usize = 2;
    let number = |at: usize, size: usize| {
        Some(elf.get(at..at + size)?.iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte)))
    };
    let (mut memory, mut data, mut size) = (Vec::new(), usize::MAX, 0);
    for index in 0..number(56, 2)? {
        let header = number(32, 8)? + index * number(54, 2)?;
        if number(header, 4)? == LOAD {
            let (offset, address) = (number(header + 8, 8)?, number(header + 16, 8)?);
            memory.resize(address, 0);
            memory.extend_from_slice(elf.get(offset..offset + number(header + 32, 8)?)?);
            size = address + number(header + 40, 8)?;
            if number(header + 4, 4)? & WRITABLE != 0 {
                data = data.min(address & !0xfff);
            }
        }
    }
    Some((memory, [number(24, 8)?, data, size]))
}

fn write_if_changed(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes) { Ok(()) } else { fs::write(path, bytes) }
}
