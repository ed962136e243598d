//! `/data` keeps format 1 until it holds something that only a Linux program can make.

use crate::model::Model;
use crate::{at, call, write};
use pico_fs::DataVolume;
use pico_fs::data::Format;
use pico_services::files::{Errno, Outcome, Request, Volume, escape};

fn spelt(bytes: &[u8]) -> String {
    escape(bytes).collect()
}

/// Makes the changes on a new volume, and mounts that again.
fn after(changes: &[Request<'_>]) -> DataVolume {
    let store = Model::default();
    let mut volume = store.mount().unwrap();
    write(&mut volume, "file", 0, b"contents").unwrap();
    for &change in changes {
        call(&mut volume, change).unwrap();
    }
    volume.medium.save().unwrap();
    store.mount().unwrap()
}

fn mode(volume: &mut DataVolume, path: &str) -> u16 {
    let Ok(Outcome::Status(status)) = volume.call(Request::StatusAt(at(path)), &[], &mut []) else {
        panic!()
    };
    status.mode
}

#[test]
fn what_wasi_can_make_keeps_the_first_format() {
    let volume = after(&[
        Request::MakeFolder(at("é")),
        Request::Symlink { target: "../file", at: at("é/link") },
        Request::Link { from: at("file"), to: at("twin") },
        Request::Rename { from: at("twin"), to: at("é/twin") },
        Request::Create { at: at("plain"), mode: 0o644 },
        Request::SetModeAt { at: at("é"), mode: 0o755 },
    ]);
    assert_eq!(volume.medium.format(), Format::Wasi);
}

#[test]
fn each_new_thing_brings_the_second_format() {
    let latin = spelt(b"caf\xe9");
    for change in [
        Request::Create { at: at("new"), mode: 0o600 },
        Request::CreateFolder { at: at("new"), mode: 0o700 },
        Request::SetModeAt { at: at("file"), mode: 0o755 },
        Request::CreateSymlink { target: "/usr/bin", at: at("new") },
        Request::CreateSymlink { target: &latin, at: at("new") },
        Request::Rename { from: at("file"), to: at(&latin) },
    ] {
        assert_eq!(after(&[change]).medium.format(), Format::Linux, "{change:?}");
    }
}

#[test]
fn a_change_that_is_refused_keeps_the_first_format() {
    let mut volume = after(&[]);
    let taken = Request::CreateSymlink { target: "/usr/bin", at: at("file") };
    assert_eq!(call(&mut volume, taken), Err(Errno::EXIST));
    assert_eq!(volume.medium.format(), Format::Wasi);
}

#[test]
fn a_mode_outlasts_a_rename_of_its_file() {
    let mut volume = after(&[
        Request::SetModeAt { at: at("file"), mode: 0o4711 },
        Request::Rename { from: at("file"), to: at("moved") },
    ]);
    assert_eq!(mode(&mut volume, "moved"), 0o4711);
}

#[test]
fn a_name_is_measured_before_it_is_escaped() {
    let mut volume = after(&[]);
    assert_eq!(call(&mut volume, Request::MakeFolder(at(&spelt(&[0xe9; 255])))), Ok(()));
    assert_eq!(call(&mut volume, Request::MakeFolder(at(&spelt(&[0xe9; 256])))), Err(Errno::NAMETOOLONG));
}

#[test]
fn a_name_has_only_one_spelling() {
    let mut volume = after(&[]);
    // These are `é` with each of its bytes escaped, a NUL, and an escape of nothing.
    for name in ["\0\u{c3}\0\u{a9}", "a\0\0b", "a\0b"] {
        assert_eq!(call(&mut volume, Request::MakeFolder(at(name))), Err(Errno::INVAL), "{name:?}");
    }
}

#[test]
fn a_nameless_file_with_a_mode_gives_its_room_back() {
    let store = Model::default();
    let mut volume = store.mount().unwrap();
    let Ok(Outcome::Opened(file, _)) =
        volume.call(Request::Create { at: at("a"), mode: 0o600 }, &[], &mut [])
    else {
        panic!()
    };
    volume.call(Request::Write { file, offset: None }, &[1; 200_000], &mut []).unwrap();
    call(&mut volume, Request::RemoveFile(at("a"))).unwrap();
    call(&mut volume, Request::Close(file)).unwrap();
    volume.medium.save().unwrap();
    assert!(store.world().used() < 1000, "{}", store.world().used());
}
