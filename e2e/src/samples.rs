//! The sample apps, packed once for every test, since the large ones take a while to compile.

use crate::process::Run;
use crate::sandbox::{HOST, PACKS_THOROUGHLY, Sandbox};
use crate::{app, built, top};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::Ordering;

/// Tests count the bytes that these share, so they are never packed with `--fast`.
const SHARE_A_TOOLKIT: [&str; 2] = ["gallery", "notes"];

/// Makes the sandbox's site one with these apps, and its key theirs. Its config must let `pack` run.
pub fn publish(sandbox: &Sandbox, names: &[&str]) {
    let shelf = built("release").with_file_name("samples");
    fs::create_dir_all(&shelf).unwrap();
    let (lock, key) = (File::create(shelf.join("lock")).unwrap(), shelf.join("key"));
    lock.lock().unwrap();
    if !key.exists() {
        fs::copy(sandbox.path("key"), &key).unwrap();
    }
    drop(lock);
    fs::copy(&key, sandbox.path("key")).unwrap();
    fs::create_dir_all(sandbox.path("site")).unwrap();
    for name in names {
        let folder = shelf.join(name);
        let lock = File::create(folder.with_extension("lock")).unwrap();
        lock.lock().unwrap();
        pack(sandbox, name, &folder);
        Command::new("cp").arg("-r").arg(folder.join("site/.")).arg(sandbox.path("site")).run().succeeded();
    }
}

/// It does nothing if the module, its files, the guest and the packer's source are as they were.
fn pack(sandbox: &Sandbox, name: &str, folder: &Path) {
    let guest = ["boot", "runtime"]
        .map(|program| built(&format!("guest/x86_64-unknown-linux-gnu/release/{program}")));
    let source = top().join("sample-apps").join(name);
    let own =
        ["pico.toml", "icon.png"].map(|file| source.join(file)).into_iter().filter(|file| file.exists());
    // `cargo xtask` fetches these, for the apps that have any.
    let files = built("release").with_file_name("sample-files").join(name);
    let mut inputs: Vec<_> = guest
        .into_iter()
        .chain([app(name)])
        .chain(Some(built("release").join("picodesk-egui.wasm")).filter(|base| base.exists()))
        .chain(files_in(&top().join("packaging/src")))
        .chain(files_in(&files))
        .chain(own.clone())
        .collect();
    inputs.sort();
    let is_thorough = PACKS_THOROUGHLY.load(Ordering::Relaxed) || SHARE_A_TOOLKIT.contains(&name);
    let fast = (!is_thorough).then_some("--fast");
    let mut stamp: String =
        inputs.iter().map(|path| blake3::hash(&fs::read(path).unwrap()).to_string()).collect();
    stamp.extend(fast);
    if fs::read_to_string(folder.join("stamp")).is_ok_and(|old| old == stamp) {
        return;
    }
    let _ = fs::remove_dir_all(folder);
    fs::create_dir(folder).unwrap();
    fs::write(folder.join("pico.toml"), format!("name = '{name}'")).unwrap();
    own.chain([app(name)])
        .for_each(|file| _ = fs::copy(&file, folder.join(file.file_name().unwrap())).unwrap());
    if files.exists() {
        Command::new("cp").arg("-rL").arg(&files).arg(folder.join("files")).run().succeeded();
    }
    let mut command = sandbox.picodesk([
        "pack",
        "--key",
        "key",
        "--host",
        HOST,
        "--isolation",
        "process",
        "--record-startup",
        "--out",
    ]);
    command.arg(folder.join("site")).arg(folder).args(fast).run().succeeded();
    fs::write(folder.join("stamp"), stamp).unwrap();
}

/// Every file in a folder, at any depth, or none if there is no such folder.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}
