//! Tells from a file's first bytes which runtime it needs. The rest of it is parsed only in a container or a jail.

use crate::arguments;
use anyhow::{Context, Result, bail, ensure};
use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// As much of a script's first line as Linux reads.
const HEAD: u64 = 256;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub enum Kind {
    Wasm,
    Linux(LinuxProgram),
}

pub struct LinuxProgram {
    /// Its path under `--root`, if it is one of that folder's files. Else it is a file of the host.
    pub path_in_root: Option<PathBuf>,
    /// For a script: the program that its first line names, and perhaps an argument.
    pub interpreter: Vec<OsString>,
}

pub fn identify(arguments: &arguments::Run) -> Result<Kind> {
    let kind = match &arguments.root {
        Some(root) => identify_with_root(&arguments.program, root),
        None => identify_on_host(&arguments.program),
    };
    kind.with_context(|| cant_run(arguments))
}

pub fn cant_run(arguments: &arguments::Run) -> String {
    format!("can't run {}", arguments.program.display())
}

fn identify_on_host(program: &Path) -> Result<Kind> {
    // A module may come through a pipe, which can be read only once. The compiler says what is wrong with one.
    if program.extension().is_some_and(|extension| extension == "wasm") || !fs::metadata(program)?.is_file() {
        return Ok(Kind::Wasm);
    }
    identify_file(&File::open(program)?, None)
}

fn identify_with_root(program: &Path, root: &Path) -> Result<Kind> {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let folder = rustix::fs::open(root, flags, Mode::empty())
        .with_context(|| format!("can't open the folder {}", root.display()))?;
    // The program may be named by the host's path into the root, or as it is seen from inside.
    let inside = match std::path::absolute(program)?.strip_prefix(std::path::absolute(root)?) {
        Ok(rest) => Some(Path::new("/").join(rest)),
        Err(_) => program.is_absolute().then(|| program.to_owned()),
    };
    let open = |path: &PathBuf| {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        openat2(&folder, path, flags, Mode::empty(), ResolveFlags::IN_ROOT).map_err(io::Error::from)
    };
    let kind = match inside.as_ref().map(open) {
        Some(Ok(file)) => identify_file(&file.into(), inside)?,
        Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
        _ => identify_on_host(program)?,
    };
    ensure!(matches!(kind, Kind::Linux(_)), "--root is only for Linux programs\nShare folders with --dir.");
    Ok(kind)
}

fn identify_file(file: &File, path_in_root: Option<PathBuf>) -> Result<Kind> {
    let metadata = file.metadata()?;
    ensure!(metadata.is_file(), "it is not a plain file");
    let mut head = Vec::with_capacity(HEAD as usize);
    file.take(HEAD).read_to_end(&mut head)?;
    if head.starts_with(b"\0asm") {
        return Ok(Kind::Wasm);
    }
    if head.starts_with(b"\x7fELF") {
        check_elf(&head)?;
        let is_executable = metadata.permissions().mode() & 0o111 != 0;
        ensure!(is_executable, "it is not marked as executable\nUse `chmod +x` on it.");
        return Ok(Kind::Linux(LinuxProgram { path_in_root, interpreter: Vec::new() }));
    }
    let text = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&head);
    let Some(script) = text.strip_prefix(b"#!") else {
        bail!("it is not a WebAssembly file, a Linux program, or a script that starts with #!")
    };
    ensure!(script.contains(&b'\n') || metadata.len() <= HEAD, "its first line is longer than {HEAD} bytes");
    Ok(Kind::Linux(LinuxProgram { path_in_root, interpreter: interpreter(script)? }))
}

/// Looks only at the fields that say what an ELF file is for, which are at the same place in every one.
fn check_elf(head: &[u8]) -> Result<()> {
    const CLASS_64: u8 = 2;
    const BIG_ENDIAN: u8 = 2;
    const EXECUTABLE: u16 = 2;
    const POSITION_INDEPENDENT: u16 = 3;
    const X86_64: u16 = 62;
    let header: &[u8; 20] = head.first_chunk().context("it is an ELF file that is cut short")?;
    let number = |at: usize| match header[5] {
        BIG_ENDIAN => u16::from_be_bytes([header[at], header[at + 1]]),
        _ => u16::from_le_bytes([header[at], header[at + 1]]),
    };
    let class = header[4];
    let file_type = number(16);
    let machine = number(18);
    if machine != X86_64 || class != CLASS_64 {
        bail!("it is a program for {}, and only those for x86-64 can run", cpu_name(machine));
    }
    ensure!(
        matches!(file_type, EXECUTABLE | POSITION_INDEPENDENT),
        "it is an ELF file but not a program, such as an object file or a core dump"
    );
    Ok(())
}

fn cpu_name(machine: u16) -> &'static str {
    match machine {
        3 | 62 => "32-bit x86",
        8 => "MIPS",
        20 | 21 => "PowerPC",
        22 => "IBM Z",
        40 => "32-bit Arm",
        183 => "64-bit Arm",
        243 => "RISC-V",
        _ => "another CPU",
    }
}

/// Reads what follows `#!`. As on Linux, all after the first word is one argument.
fn interpreter(script: &[u8]) -> Result<Vec<OsString>> {
    let line = script.split(|&byte| matches!(byte, b'\n' | 0)).next().unwrap_or_default().trim_ascii();
    ensure!(!line.is_empty(), "its first line names no program after the #!");
    let words = line.splitn(2, u8::is_ascii_whitespace);
    Ok(words.map(|word| OsStr::from_bytes(word.trim_ascii()).into()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interpreter_gets_one_argument_at_most() {
        assert_eq!(interpreter(b" /usr/bin/env  -S a b \r\nrest").unwrap(), ["/usr/bin/env", "-S a b"]);
        assert_eq!(interpreter(b"/bin/sh").unwrap(), ["/bin/sh"]);
    }
}
