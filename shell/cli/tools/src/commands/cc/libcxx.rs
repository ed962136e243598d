//! Builds the C++ library from Zig's copy of its source, since Zig's own build of it has no exceptions or threads.

use super::part;
use super::sysroot::{EMPTY_ARCHIVE, Sysroot, includes};
use crate::console;
use anyhow::Result;
use std::ffi::OsString;
use std::path::PathBuf;

const FOLDERS: &[&str] = &["libcxx/src", "libcxx/src/filesystem", "libcxx/src/ryu", "libcxxabi/src"];
/// libc++abi has its own `new`. The other is for a build with no exceptions.
const LEFT_OUT: &[&str] = &["libcxx/src/new.cpp", "libcxxabi/src/cxa_noexception.cpp"];
const HEADERS: &[&str] = &["libcxx/src", "libcxx/libc", "libunwind/include"];
const OPTIONS: &[&str] = &[
    "-std=c++23",
    "-D_LIBCPP_BUILDING_LIBRARY",
    "-D_LIBCXXABI_BUILDING_LIBRARY",
    "-DLIBCXX_BUILDING_LIBCXXABI",
    "-DLIBC_NAMESPACE=__llvm_libc_common_utils",
];

pub fn library_folder(sysroot: &Sysroot) -> Result<PathBuf> {
    // The library uses nothing that the SDK adds to the C headers, so a new SDK needn't build it again.
    let inputs = [vec![&*sysroot.zig.version], part::sdk_texts(&["c/toolchain/clang.cfg"])].concat();
    part::ensure("libc++", &inputs, |folder| {
        console::say("note", "building the C++ library, which is done once and takes a minute or two");
        let zig = &sysroot.zig.library;
        let mut sources = Vec::new();
        for name in FOLDERS {
            sources.extend(part::files_in(&zig.join(name), "cpp")?);
        }
        sources.retain(|source| !LEFT_OUT.iter().any(|name| source.ends_with(name)));
        let headers: Vec<OsString> = includes(HEADERS.iter().map(|name| zig.join(name))).collect();
        let options: Vec<OsString> = OPTIONS.iter().map(Into::into).chain(headers.clone()).collect();

        let objects = folder.join("objects");
        let unwinder = [zig.join("libunwind/src/Unwind-wasm.c")];
        let for_unwinder = [headers, vec!["-D_LIBUNWIND_HIDE_SYMBOLS".into()]].concat();
        let mut members = sysroot.compile(&unwinder, &for_unwinder, &objects)?;
        members.extend(sysroot.compile(&sources, &options, &objects)?);
        sysroot.archive(&members, &folder.join("libc++.a"))?;
        part::write(&folder.join("libc++abi.a"), EMPTY_ARCHIVE)
    })
}
