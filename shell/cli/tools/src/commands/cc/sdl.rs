//! Builds SDL 2 from its own source, unedited, with the back end in `sdk/sdl`.

use super::part;
use super::sysroot::{EMPTY_ARCHIVE, Sysroot, includes};
use crate::console;
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The back end uses SDL's private headers, so it suits only this version.
const VERSION: &str = "2.32.10";
const SOURCE_VARIABLE: &str = "PICODESK_SDL_SOURCE";
/// A package that only makes Cargo fetch the crate with that version's source.
const MANIFEST: &str = r#"[package]
name = "sdl-source"
edition = "2021"

[lib]
path = "Cargo.toml"

[dependencies]
sdl2-sys = { version = "=0.39.0", default-features = false }

[workspace]
"#;
/// Under SDL's `src`. Every C file in each is compiled.
const FOLDERS: &str = ". atomic audio audio/dummy cpuinfo events file haptic haptic/dummy hidapi joystick joystick/dummy \
                       libm loadso/dummy locale locale/unix misc power render render/software sensor sensor/dummy \
                       stdlib thread thread/pthread timer timer/unix video video/dummy video/yuv2rgb";
/// Files of the back end include these, and replace their slowest parts.
const WRAPPED: &[&str] = &["video/SDL_fillrect.c", "video/SDL_stretch.c"];
/// SDL's lists of drivers are fixed. Ours take the places of two that are not built.
const OPTIONS: &[&str] = &[
    "-DDYNAPI_NEEDS_DLOPEN",
    "-DSDL_VIDEO_DRIVER_OFFSCREEN",
    "-DOFFSCREEN_bootstrap=PICODESK_bootstrap",
    "-DSDL_AUDIO_DRIVER_DISK",
    "-DDISKAUDIO_bootstrap=PICODESKAUDIO_bootstrap",
];

/// The folder in which SDL is installed, with its `bin`, `include` and `lib`.
pub fn prefix(sysroot: &Sysroot) -> Result<PathBuf> {
    let inputs = [vec![VERSION, &*sysroot.zig.version], part::sdk_texts(&["c/", "sdl/"])].concat();
    part::ensure("sdl", &inputs, |prefix| {
        let source = find_source(prefix)?;
        let upstream = build_upstream(sysroot, &source)?;
        add_headers(&source, &prefix.join("include/SDL2"))?;
        let back_end = prefix.join("src");
        part::unpack("sdl/src/", &back_end)?;
        let options = options(&source, &prefix.join("include/SDL2"));
        let mut members =
            sysroot.compile(&part::files_in(&back_end, "c")?, &options, &prefix.join("objects"))?;
        members.push(upstream);
        sysroot.archive(&members, &prefix.join("lib/libSDL2.a"))?;
        part::write(&prefix.join("lib/libSDL2main.a"), EMPTY_ARCHIVE)?;
        for (path, text) in part::sdk_files("sdl/prefix/") {
            part::write(&prefix.join(path), text.replace("@VERSION@", VERSION))?;
        }
        Ok(())
    })
}

/// Returns an archive of SDL's own files. It is a part of its own, since it is slow to build and seldom changes.
fn build_upstream(sysroot: &Sysroot, source: &Path) -> Result<PathBuf> {
    let settings = part::sdk_texts(&["c/toolchain/clang.cfg", "sdl/include/"]);
    let inputs = [vec![VERSION, &*sysroot.zig.version], settings].concat();
    let folder = part::ensure("sdl-upstream", &inputs, |folder| {
        console::say("note", "building SDL, which is done once and takes about half a minute");
        add_headers(source, &folder.join("include"))?;
        let mut sources = Vec::new();
        for name in FOLDERS.split_whitespace() {
            sources.extend(part::files_in(&source.join("src").join(name), "c")?);
        }
        sources.retain(|source| !WRAPPED.iter().any(|name| source.ends_with(name)));
        let options = options(source, &folder.join("include"));
        let objects = sysroot.compile(&sources, &options, &folder.join("objects"))?;
        sysroot.archive(&objects, &folder.join("upstream.a"))
    })?;
    Ok(folder.join("upstream.a"))
}

fn options(source: &Path, headers: &Path) -> Vec<OsString> {
    OPTIONS.iter().map(Into::into).chain(includes([headers.into(), source.join("src")])).collect()
}

/// SDL's public headers, with the SDK's `SDL_config.h` in place of its own.
fn add_headers(source: &Path, folder: &Path) -> Result<()> {
    for header in part::files_in(&source.join("include"), "h")? {
        part::copy(&header, &folder.join(header.file_name().unwrap_or_default()))?;
    }
    part::unpack("sdl/include/", folder)
}

fn find_source(scratch: &Path) -> Result<PathBuf> {
    let source = match std::env::var_os(SOURCE_VARIABLE).filter(|path| !path.is_empty()) {
        Some(folder) => std::path::absolute(folder)?,
        None => fetch(&scratch.join("fetch")).with_context(|| {
            format!(
                "can't fetch SDL's source with Cargo\nTry again, or unpack SDL {VERSION} and name its folder in \
                 {SOURCE_VARIABLE}."
            )
        })?,
    };
    let version = version_of(&source).with_context(|| format!("{} is not SDL's source", source.display()))?;
    ensure!(version == VERSION, "{} holds SDL {version}, and Picodesk needs {VERSION}", source.display());
    Ok(source)
}

fn version_of(source: &Path) -> Option<String> {
    let header = std::fs::read_to_string(source.join("include/SDL_version.h")).ok()?;
    let number =
        |name: &str| header.lines().find_map(|line| line.strip_prefix("#define ")?.strip_prefix(name));
    let numbers = [number("SDL_MAJOR_VERSION")?, number("SDL_MINOR_VERSION")?, number("SDL_PATCHLEVEL")?];
    Some(numbers.map(str::trim).join("."))
}

/// Cargo knows the user's mirrors and proxies, and checks what it downloads.
fn fetch(folder: &Path) -> Result<PathBuf> {
    part::write(&folder.join("Cargo.toml"), MANIFEST)?;
    let mut cargo = Command::new("cargo");
    cargo.args(["metadata", "--quiet", "--format-version=1"]).current_dir(folder).stdin(Stdio::null());
    let output = cargo.output().context("can't run `cargo`")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let package = packages.find(|package| package["name"] == "sdl2-sys");
    let manifest = package.and_then(|package| package["manifest_path"].as_str());
    Ok(Path::new(manifest.context("Cargo lists no sdl2-sys")?).with_file_name("SDL"))
}
