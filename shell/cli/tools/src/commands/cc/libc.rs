//! Builds the sysroot. Its C library is the wasi-libc that Rust ships for threads, with `sdk/c/libc` on top.

use super::part;
use super::sysroot::{EMPTY_ARCHIVE, Sysroot, includes};
use super::zig::{self, Zig};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

const TARGET: &str = "wasm32-wasip1-threads";
/// wasi-libc cuts these down to what WASI has. The SDK has more, so musl's own take their place.
const MUSL_HEADERS: &[&str] = &[
    "arpa/inet.h",
    "bits/ioctl.h",
    "bits/signal.h",
    "netinet/in.h",
    "poll.h",
    "pthread.h",
    "signal.h",
    "sys/ioctl.h",
    "sys/resource.h",
    "sys/select.h",
    "sys/socket.h",
];
/// Files under Zig's `libc` that Rust's copy lacks, or has compiled for the headers that are replaced.
const BORROWED_SOURCES: &[&str] = &[
    "musl/src/legacy/err.c",
    "musl/src/network/gai_strerror.c",
    "musl/src/network/hstrerror.c",
    "musl/src/network/inet_ntop.c",
    "musl/src/network/inet_pton.c",
    "musl/src/network/proto.c",
    "musl/src/signal/sigaddset.c",
    "musl/src/signal/sigdelset.c",
    "musl/src/signal/sigemptyset.c",
    "musl/src/signal/sigfillset.c",
    "musl/src/signal/sigismember.c",
    "musl/src/string/strsignal.c",
    "musl/src/termios/cfgetospeed.c",
    "musl/src/termios/cfmakeraw.c",
    "wasi/libc-bottom-half/mman/mman.c",
];
/// Programs ask for these by name. As in musl, all that they hold is in the C library.
const EMPTY_LIBRARIES: &[&str] = &["crypt", "dl", "m", "pthread", "resolv", "rt", "util"];

pub fn sysroot(zig: Zig) -> Result<Sysroot> {
    let place = zig.program.to_string_lossy().into_owned();
    let version = zig.version.clone();
    let inputs = [vec![&*place, &*version], part::sdk_texts(&["c/"])].concat();
    let mut sysroot = Sysroot { zig, folder: PathBuf::new() };
    sysroot.folder = part::ensure("sysroot", &inputs, |folder| {
        sysroot.folder = folder.into();
        let rust = rust_libraries()?;
        add_tools(&sysroot)?;
        add_headers(&sysroot)?;
        add_libraries(&sysroot, &rust)
    })?;
    Ok(sysroot)
}

/// The folder of Rust's libraries for the target.
fn rust_libraries() -> Result<PathBuf> {
    let folder =
        zig::first_line(Command::new("rustc").args(["--print", "target-libdir", "--target", TARGET]));
    let folder = folder.map(PathBuf::from).filter(|folder| folder.join("self-contained/libc.a").is_file());
    folder.with_context(|| {
        format!(
            "compiling C needs the C library that comes with Rust's target {TARGET}, which is not installed\n\
             Install Rust with rustup, and run `rustup target add {TARGET}`."
        )
    })
}

fn add_tools(Sysroot { zig, folder }: &Sysroot) -> Result<()> {
    part::unpack("c/toolchain/", folder)?;
    link(&zig.program, &folder.join("bin/zig"))?;
    link(&zig.library, &folder.join("zig-lib"))?;
    link(&zig.library.join("include"), &folder.join("clang/include"))
}

fn add_headers(Sysroot { zig, folder }: &Sysroot) -> Result<()> {
    let include = folder.join("include");
    part::unpack("c/include/", &include)?;
    part::unpack("c/libc/include/", &include)?;
    let musl = zig.library.join("libc/include/generic-musl");
    MUSL_HEADERS.iter().try_for_each(|header| part::copy(&musl.join(header), &include.join(header)))
}

fn add_libraries(sysroot: &Sysroot, rust: &Path) -> Result<()> {
    let folder = &sysroot.folder;
    let source = folder.join("src");
    part::unpack("c/libc/src/", &source)?;
    let mut sources = [part::files_in(&source, "c")?, part::files_in(&source, "s")?].concat();
    sources.extend(BORROWED_SOURCES.iter().map(|path| sysroot.zig.library.join("libc").join(path)));
    let options: Vec<OsString> = includes([source]).collect();
    let mut members = sysroot.compile(&sources, &options, &folder.join("objects"))?;
    members.push(rust.join("self-contained/libc.a"));

    let libraries = folder.join("lib").join(TARGET);
    sysroot.archive(&members, &libraries.join("libc.a"))?;
    for start in ["crt1-command.o", "crt1-reactor.o"] {
        part::copy(&rust.join("self-contained").join(start), &libraries.join(start))?;
    }
    for name in EMPTY_LIBRARIES {
        part::write(&libraries.join(format!("lib{name}.a")), EMPTY_ARCHIVE)?;
    }
    let is_builtins = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libcompiler_builtins-"))
    };
    let builtins = part::files_in(rust, "rlib")?.into_iter().find(is_builtins);
    let builtins = builtins.with_context(|| format!("{} lacks compiler_builtins", rust.display()))?;
    part::copy(&builtins, &folder.join("clang/lib/wasm32-unknown-wasip1-threads/libclang_rt.builtins.a"))
}

/// A link that is there already is from an interrupted build of this same sysroot, and so has this target.
fn link(target: &Path, path: &Path) -> Result<()> {
    if path.is_symlink() {
        return Ok(());
    }
    std::fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| std::os::unix::fs::symlink(target, path))
        .with_context(|| format!("can't make {}", path.display()))
}
