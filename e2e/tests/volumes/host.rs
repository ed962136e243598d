//! What the file service does to the host's own files, whatever an app asks.

use crate::{Result, at};
use pico_files::{OpenFile, PrivatePaths, SharedFolders};
use pico_services::files::{At, Errno, Handle, LockKind, Open, Outcome, Request, StatusEntry, Volume};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use tempfile::TempDir;

const READ: Open = Open {
    read: true,
    write: false,
    create: false,
    exclusive: false,
    truncate: false,
    folder: false,
    follow: true,
};
const WRITE: Open = Open { write: true, ..READ };

/// A folder of the user's, with `photo.png` and `diary` in it.
struct Host(TempDir);

impl Host {
    fn new() -> Self {
        let host = Self(tempfile::tempdir().unwrap());
        fs::write(host.path("photo.png"), "picture").unwrap();
        fs::write(host.path("diary"), "secret").unwrap();
        host
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(path)
    }

    fn mode(&self, path: &str) -> u32 {
        fs::metadata(self.path(path)).unwrap().permissions().mode() & 0o7777
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path("")).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn whole(&self) -> SharedFolders {
        let mut shared = SharedFolders::default();
        shared.share(&self.path(""), "/work", true).unwrap();
        shared
    }

    fn photo(&self) -> SharedFolders {
        let mut shared = SharedFolders::default();
        shared.share_file(&self.path("photo.png"), Path::new("/data/photo.png/photo.png"), true).unwrap();
        shared
    }
}

fn call(shared: &mut SharedFolders, request: Request<'_>) -> Result {
    shared.call(request, &[], &mut []).map(drop)
}

fn handle(shared: &mut SharedFolders, opening: Request<'_>) -> Result<Handle> {
    let Outcome::Opened(handle, _) = shared.call(opening, &[], &mut [])? else { panic!() };
    Ok(handle)
}

fn open(shared: &mut SharedFolders, path: &str, how: Open) -> Result<Handle> {
    handle(shared, Request::Open(at(path), how))
}

fn write(shared: &mut SharedFolders, file: Handle, text: &str) -> Result {
    shared.call(Request::Write { file, offset: Some(0) }, text.as_bytes(), &mut []).map(drop)
}

fn list(shared: &mut SharedFolders, path: &str) -> Vec<String> {
    let folder = open(shared, path, READ).unwrap();
    let mut out = vec![0; 1 << 20];
    let Ok(Outcome::Count(length)) = shared.call(Request::ListStatus { folder, skip: 0 }, &[], &mut out)
    else {
        panic!()
    };
    let mut names: Vec<_> =
        StatusEntry::decode(&out[..length as usize]).map(|entry| entry.name.into()).collect();
    names.sort();
    names
}

#[test]
fn no_request_sets_a_set_id_bit() {
    let host = Host::new();
    let mut shared = host.whole();
    let file = handle(&mut shared, Request::Create { at: at("made"), mode: 0o6700 }).unwrap();
    assert_eq!(host.mode("made"), 0o700);
    call(&mut shared, Request::SetMode(file, 0o6755)).unwrap();
    call(&mut shared, Request::SetModeAt { at: at("diary"), mode: 0o6711 }).unwrap();
    assert_eq!([host.mode("made"), host.mode("diary")], [0o755, 0o711]);
}

#[test]
fn an_absolute_link_leads_no_request_out() {
    let host = Host::new();
    let outside = Host::new();
    let mut shared = host.whole();
    let mode = outside.mode("diary");
    let target = outside.path("diary");
    call(&mut shared, Request::CreateSymlink { target: target.to_str().unwrap(), at: at("link") }).unwrap();
    assert_eq!(fs::read_link(host.path("link")).unwrap(), target);
    assert_eq!(open(&mut shared, "link", READ), Err(Errno::PERM));
    assert_eq!(call(&mut shared, Request::SetModeAt { at: at("link"), mode: 0o777 }), Err(Errno::NOTSUP));
    assert_eq!(outside.mode("diary"), mode);
}

#[test]
fn a_folder_on_the_way_to_the_profile_keeps_its_mode() {
    let host = Host::new();
    fs::create_dir_all(host.path("local/share/picodesk")).unwrap();
    let mut shared = SharedFolders::without(PrivatePaths::new(vec![host.path("local/share/picodesk")]));
    shared.share(&host.path(""), "/work", true).unwrap();
    let local = open(&mut shared, "local", READ).unwrap();
    assert_eq!(call(&mut shared, Request::SetMode(local, 0)), Err(Errno::ACCES));
    for path in [".", "local", "local/share", "local/share/picodesk"] {
        assert_eq!(
            call(&mut shared, Request::SetModeAt { at: at(path), mode: 0 }),
            Err(Errno::ACCES),
            "{path}"
        );
    }
    assert_eq!(list(&mut shared, "local/share"), [""; 0]);
}

#[test]
fn a_whole_file_lock_holds_against_the_hosts_programs_until_it_is_closed() {
    let host = Host::new();
    let mut shared = host.whole();
    let file = open(&mut shared, "diary", READ).unwrap();
    let lock = Request::Lock { file, kind: LockKind::Exclusive, range: None };
    let other = File::open(host.path("diary")).unwrap();
    other.lock_shared().unwrap();
    assert_eq!(call(&mut shared, lock), Err(Errno::AGAIN));
    other.unlock().unwrap();
    assert_eq!(call(&mut shared, lock), Ok(()));
    assert!(other.try_lock_shared().is_err());
    call(&mut shared, Request::Close(file)).unwrap();
    assert!(other.try_lock_shared().is_ok());
}

#[test]
fn a_lock_on_a_range_holds_against_the_hosts_sqlite() {
    let host = Host::new();
    let database = rusqlite::Connection::open(host.path("db")).unwrap();
    database.busy_timeout(std::time::Duration::ZERO).unwrap();
    database.execute_batch("create table t(x)").unwrap();
    let mut shared = host.whole();
    let file = open(&mut shared, "db", WRITE).unwrap();
    let mut lock = |kind, start| call(&mut shared, Request::Lock { file, kind, range: Some((start, 512)) });
    // SQLite locks the bytes from 1 GiB on.
    lock(LockKind::Exclusive, 0).unwrap();
    database.execute_batch("begin immediate").unwrap();
    assert_eq!(lock(LockKind::Exclusive, 1 << 30), Err(Errno::AGAIN));
    database.execute_batch("commit").unwrap();
    lock(LockKind::Exclusive, 1 << 30).unwrap();
    assert!(database.execute_batch("insert into t values (1)").is_err());
    lock(LockKind::Unlock, 1 << 30).unwrap();
    database.execute_batch("insert into t values (1)").unwrap();
}

#[test]
fn only_a_file_of_the_root_may_be_mapped() {
    let host = Host::new();
    let mut shared = SharedFolders::default();
    shared.share_system().unwrap();
    shared.share(&host.path(""), "/work", false).unwrap();
    let program = open(&mut shared, "usr/bin/env", READ).unwrap();
    let diary = handle(&mut shared, Request::Open(At { folder: 1, path: "diary" }, READ)).unwrap();
    assert!(shared.file_to_map(program).is_ok());
    assert_eq!(shared.file_to_map(diary).err(), Some(Errno::NOTSUP));
}

#[test]
fn the_system_root_has_only_programs_and_their_public_settings() {
    let mut shared = SharedFolders::default();
    shared.share_system().unwrap();
    let top = list(&mut shared, ".");
    assert!(
        top.iter().all(|name| ["bin", "etc", "sbin", "usr"].contains(&&name[..]) || name.starts_with("lib"))
    );
    assert!(list(&mut shared, "etc").contains(&"ld.so.cache".into()));
    for path in
        ["root", "tmp", "proc/self", "etc/passwd", "etc/ssl/private", "usr/../var", "etc/ssl/../hosts"]
    {
        assert_eq!(open(&mut shared, path, READ), Err(Errno::NOENT), "{path}");
    }
    // An open folder shows no more than its path does.
    let etc = open(&mut shared, "etc", READ).unwrap();
    assert_eq!(call(&mut shared, Request::StatusAt(At { folder: etc, path: "passwd" })), Err(Errno::NOENT));
    assert_eq!(open(&mut shared, "usr/bin/env", WRITE), Err(Errno::ROFS));
}

#[test]
fn a_granted_file_has_no_neighbours() {
    let host = Host::new();
    symlink("diary", host.path("photo.png.picodesk-link")).unwrap();
    let mut shared = host.photo();
    assert_eq!(list(&mut shared, "."), ["photo.png"]);
    for path in ["diary", "link"] {
        assert_eq!(open(&mut shared, path, READ), Err(Errno::NOENT), "{path}");
        assert_eq!(call(&mut shared, Request::RemoveFile(at(path))), Err(Errno::NOENT), "{path}");
    }
}

#[test]
fn a_granted_file_is_saved_by_rename_even_from_a_neighbours_name() {
    let host = Host::new();
    let mut shared = host.photo();
    let draft = handle(&mut shared, Request::Create { at: at("diary"), mode: 0o644 }).unwrap();
    write(&mut shared, draft, "edited").unwrap();
    assert_eq!(list(&mut shared, "."), ["diary", "photo.png"]);
    call(&mut shared, Request::Rename { from: at("diary"), to: at("photo.png") }).unwrap();
    assert_eq!(host.names(), ["diary", "photo.png"]);
    assert_eq!(["diary", "photo.png"].map(|name| fs::read(host.path(name)).unwrap()), [b"secret", b"edited"]);
}

#[test]
fn an_app_does_not_choose_the_hosts_names_beside_a_granted_file() {
    let host = Host::new();
    let mut shared = host.photo();
    call(&mut shared, Request::Create { at: at(".bashrc"), mode: 0o644 }).unwrap();
    assert_eq!(host.names(), ["diary", "photo.png", "photo.png.picodesk-.bashrc"]);
}

#[test]
fn the_folder_of_a_granted_file_is_not_the_apps_to_change() {
    let host = Host::new();
    let other = Host::new();
    symlink("diary", other.path("link")).unwrap();
    fs::set_permissions(host.path(""), Permissions::from_mode(0o700)).unwrap();
    let mut shared = host.photo();
    shared.share(&other.path(""), "/other", true).unwrap();
    for request in [
        Request::SetMode(0, 0o777),
        Request::SetModeAt { at: at("."), mode: 0o777 },
        Request::MakeFolder(at("folder")),
        Request::Symlink { target: "diary", at: at("link") },
        Request::Rename { from: At { folder: 1, path: "link" }, to: at("photo.png") },
    ] {
        assert_eq!(call(&mut shared, request), Err(Errno::PERM), "{request:?}");
    }
    assert_eq!(host.mode(""), 0o700);
}

/// Ends a container's service, and returns what was open.
fn suspend(mut shared: SharedFolders) -> Vec<OpenFile> {
    let (sender, receiver) = mpsc::channel();
    shared.on_close(Box::new(move |open| sender.send(open).unwrap()));
    drop(shared);
    receiver.recv().unwrap()
}

#[test]
fn a_resumed_app_has_the_files_that_it_had_open() {
    let host = Host::new();
    let mut first = host.photo();
    let folder = open(&mut first, ".", READ).unwrap();
    let photo = open(&mut first, "photo.png", WRITE).unwrap();
    let draft = handle(&mut first, Request::Create { at: at("draft"), mode: 0o644 }).unwrap();
    let mut second = host.photo();
    second.reopen(&suspend(first));
    write(&mut second, photo, "painted").unwrap();
    write(&mut second, draft, "begun").unwrap();
    call(&mut second, Request::StatusAt(At { folder, path: "draft" })).unwrap();
    assert_eq!(fs::read(host.path("photo.png")).unwrap(), b"painted");
}

#[test]
fn an_old_handle_never_leads_to_another_file() {
    let host = Host::new();
    let mut first = host.whole();
    let photo = open(&mut first, "photo.png", WRITE).unwrap();
    let was_open = suspend(first);
    fs::rename(host.path("diary"), host.path("photo.png")).unwrap();
    let mut second = host.whole();
    second.reopen(&was_open);
    open(&mut second, "photo.png", WRITE).unwrap();
    assert_eq!(write(&mut second, photo, "lost"), Err(Errno::BADF));
}

#[test]
fn a_grant_that_has_become_a_link_is_refused() {
    let host = Host::new();
    let outside = Host::new();
    symlink(outside.path(""), host.path("inner")).unwrap();
    let mut shared = SharedFolders::default();
    shared.refuse_symbolic_links();
    assert!(shared.share(&host.path("inner"), "/inner", true).is_err());
    assert!(shared.share_file(&host.path("inner/diary"), Path::new("/data/a/a"), true).is_err());
    assert!(shared.share(&host.path(""), "/work", true).is_ok());
}

#[test]
fn a_batch_shows_nothing_beside_a_shared_file() {
    let host = Host::new();
    let mut shared = host.photo();
    let mut out = [0; 1000];
    let load = |path| Request::Load { at: at(path), most: 1000, done_with: None };
    assert_eq!(shared.call(load("diary"), &[], &mut out), Err(Errno::NOENT));
    assert!(matches!(
        shared.call(load("photo.png"), &[], &mut out),
        Ok(Outcome::Loaded { has_bytes: true, .. })
    ));
    assert!(out.starts_with(b"picture"));
    let Ok(Outcome::Count(length)) = shared.call(Request::ListAll(at(".")), &[], &mut out) else { panic!() };
    assert!(StatusEntry::decode(&out[..length as usize]).map(|entry| entry.name).eq(["photo.png"]));
}
