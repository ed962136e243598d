//! `cc`, `c++` and `sdl2-config`: Zig's Clang, with a sysroot that is built on first use and then kept.

mod libc;
mod libcxx;
mod options;
mod part;
mod sdl;
mod sysroot;
mod zig;

use crate::console;
use anyhow::{Context, Result};
use options::Options;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;
use zig::Zig;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
}

/// Replaces this process with the compiler.
pub fn compile(language: Language, arguments: Vec<OsString>) -> Result<u8> {
    let options = Options::read(arguments)?;
    let sysroot = libc::sysroot(Zig::find()?)?;
    if options.has("--print-sysroot") || options.has("-print-sysroot") {
        return console::print(sysroot.folder.display()).map(|()| 0);
    }
    let mut clang = sysroot.clang(language);
    clang.args(&options.arguments);
    let needs_libcxx = language == Language::Cxx || options.has("-lstdc++") || options.has("-lc++");
    if needs_libcxx && options.links() {
        clang.arg("-L").arg(libcxx::library_folder(&sysroot)?);
    }
    if options.has("-lSDL2") {
        let prefix = sdl::prefix(&sysroot)?;
        clang.arg("-idirafter").arg(prefix.join("include"));
        clang.arg("-idirafter").arg(prefix.join("include/SDL2"));
        clang.arg("-L").arg(prefix.join("lib"));
    }
    execute(&mut clang)
}

/// Replaces this process with the `sdl2-config` of the SDL that is built for apps.
pub fn sdl2_config(arguments: Vec<OsString>) -> Result<u8> {
    let prefix = sdl::prefix(&libc::sysroot(Zig::find()?)?)?;
    execute(Command::new(prefix.join("bin/sdl2-config")).args(arguments))
}

fn execute(command: &mut Command) -> Result<u8> {
    Err(command.exec()).with_context(|| format!("can't run {}", command.get_program().display()))
}
