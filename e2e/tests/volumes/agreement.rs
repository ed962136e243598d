//! `/data` and `/tmp` against a shared folder, and so against Linux: random operations must give the same results.

use crate::model::Model;
use fastrand::Rng;
use pico_files::SharedFolders;
use pico_fs::MemoryVolume;
use pico_services::files::{
    At, Entry, Errno, Handle, Kind, Open, Outcome, Request, Status, StatusEntry, Volume, escape,
};
use rustix::fs::Mode;

fn path(random: &mut Rng, last_name: &str) -> String {
    let names = (0..[1, 1, 1, 2, 2, 3][random.usize(..6)])
        .map(|_| ["a", "b", "c", last_name][random.usize(..4)])
        .collect::<Vec<_>>()
        .join("/");
    match random.u8(..24) {
        0 => format!("../{names}"),
        1 => format!("a/../{names}"),
        2 => format!("./{names}"),
        3 => format!("{names}/{}", "n".repeat(256)),
        _ => names,
    }
}

/// What came of a request, less what must differ: handles, inodes, times, and the order of a listing.
fn observe(
    volume: &mut dyn Volume,
    open: &mut Vec<Handle>,
    request: Request<'_>,
    input: &[u8],
) -> Result<String, Errno> {
    let mut out = vec![0; 20_000];
    Ok(match (request, volume.call(request, input, &mut out)?) {
        (_, Outcome::Opened(handle, kind)) => {
            open.push(handle);
            format!("{kind:?}")
        }
        (_, Outcome::Stat(stat)) if stat.kind == Kind::Folder => "folder".into(),
        (_, Outcome::Stat(stat)) => format!("{:?}", (stat.kind, stat.size, stat.links)),
        (Request::List { .. }, Outcome::Count(count)) => {
            let mut names: Vec<_> = Entry::decode(&out[..count as usize])
                .map(|entry| format!("{} {:?}", entry.name, entry.kind))
                .collect();
            names.sort();
            names.join(", ")
        }
        (_, Outcome::Status(status)) => describe(status),
        (Request::ListStatus { .. }, Outcome::Count(count)) => {
            let entries = StatusEntry::decode(&out[..count as usize]);
            let mut names: Vec<_> =
                entries.map(|entry| format!("{} {}", entry.name, describe(entry.status))).collect();
            names.sort();
            names.join(", ")
        }
        (Request::Read { .. } | Request::ReadLink(_) | Request::ReadTarget(_), Outcome::Count(count)) => {
            format!("{:?}", &out[..count as usize])
        }
        (_, outcome) => format!("{outcome:?}"),
    })
}

fn describe(Status { stat, mode }: Status) -> String {
    match stat.kind {
        Kind::Folder => format!("folder {mode:o}"),
        kind => format!("{kind:?} {mode:o} {} {}", stat.size, stat.links),
    }
}

/// One of the requests that only Linux programs make. No mode takes a right from the owner, which only the host enforces.
fn linux_request<'a>(
    choice: u8,
    at: At<'a>,
    target: &'a str,
    file: Option<Handle>,
    mode: u16,
) -> Request<'a> {
    match (choice, file) {
        (0, _) => Request::Create { at, mode },
        (1, _) => Request::CreateFolder { at, mode },
        (2, _) => Request::CreateSymlink { target, at },
        (3, _) => Request::ReadTarget(at),
        (4, _) => Request::SetModeAt { at, mode },
        (5, _) => Request::ListStatus { folder: 0, skip: 0 },
        (6, Some(file)) => Request::SetMode(file, mode),
        (7, Some(file)) => Request::Status(file),
        _ => Request::StatusAt(at),
    }
}

#[test]
fn data_memory_and_a_shared_folder_agree_on_every_result_and_every_error() {
    agree(0, "é");
}

#[test]
fn they_agree_on_the_requests_of_linux_programs_too() {
    rustix::process::umask(Mode::from_raw_mode(0o022));
    agree(10, &escape(b"\xe9").collect::<String>());
}

/// `linux_choices` is the weight of the requests of Linux programs, where that of the others is 20.
fn agree(linux_choices: u8, last_name: &str) {
    let mut successes = 0;
    for seed in 0..60 {
        let folder = tempfile::tempdir().unwrap();
        let mut shared = SharedFolders::default();
        let mut random = Rng::with_seed(seed);
        shared.share(folder.path(), "/", true).unwrap();
        let store = Model::default();
        let volumes: [Box<dyn Volume>; 3] =
            [Box::new(store.mount().unwrap()), Box::new(MemoryVolume::new(1 << 30, || 0)), Box::new(shared)];
        let mut sides = volumes.map(|volume| (volume, Vec::new()));
        for step in 0..400 {
            if step % 100 == 99 {
                // With files still open, and some of them nameless.
                sides[0].0.call(Request::Sync(0), &[], &mut []).unwrap();
                sides[0].0 = Box::new(store.mount().unwrap());
                sides.iter_mut().for_each(|(_, open)| open.clear());
            }
            let one = path(&mut random, last_name);
            let other = path(&mut random, last_name);
            let input = vec![random.u8(1..); random.usize(1..40_000)];
            let at = At { folder: 0, path: &one };
            let to = At { folder: 0, path: &other };
            let choice = random.u8(..20 + linux_choices);
            let offset = random.u64(..20_000);
            let pick = random.usize(..);
            let flags = [(); 4].map(|()| random.bool());
            let absolute = format!("/{other}");
            let [data, memory, theirs] = sides.each_mut().map(|(volume, open)| {
                let [create, exclusive, truncate, follow] = flags;
                let request = match (choice, open.get(pick % open.len().max(1)).copied()) {
                    (20.., file) => {
                        let target = if follow { &absolute } else { &other };
                        linux_request(choice - 20, at, target, file, [0o700, 0o711, 0o755][pick % 3])
                    }
                    (0 | 1, _) => Request::MakeFolder(at),
                    (2, _) => Request::RemoveFolder(at),
                    (3, _) => Request::RemoveFile(at),
                    (4 | 5, _) => Request::Rename { from: at, to },
                    (6, _) => Request::Link { from: at, to },
                    (7, _) => Request::Symlink { target: &other, at },
                    (8, _) => Request::ReadLink(at),
                    (9, _) => Request::StatAt { at, follow },
                    (10, _) => Request::List { folder: 0, skip: 0 },
                    (11 | 12, Some(file)) => Request::Write { file, offset: follow.then_some(offset) },
                    (13, Some(file)) => Request::Read { file, offset: offset / 2, most: 20_000 },
                    (14, Some(file)) => Request::Resize(file, offset),
                    (15, Some(file)) => Request::Stat(file),
                    (16, Some(_)) => Request::Close(open.remove(pick % open.len())),
                    _ => Request::Open(
                        at,
                        Open {
                            read: true,
                            write: true,
                            create,
                            exclusive: create && exclusive,
                            truncate,
                            folder: false,
                            follow,
                        },
                    ),
                };
                (observe(volume.as_mut(), open, request, &input), request)
            });
            let ours = if data.0 == theirs.0 { memory } else { data };
            assert!(
                ours.0 == theirs.0,
                "seed {seed}, step {step}: {:.200?} gave {:.200?}, and Linux {:.200?}",
                ours.1,
                ours.0,
                theirs.0
            );
            successes += usize::from(ours.0.is_ok());
        }
    }
    assert!(successes > 6000, "only {successes} operations did anything");
}

#[test]
fn a_full_volume_refuses_writes_loses_nothing_and_frees_what_is_removed() {
    let (mut volume, at) = (MemoryVolume::new(100_000, || 0), At { folder: 0, path: "file" });
    let mut call = |request: Request<'_>, input: &[u8]| volume.call(request, input, &mut []);
    for _ in 0..3 {
        let Ok(Outcome::Opened(file, _)) =
            call(Request::Open(at, Open { write: true, create: true, ..Open::default() }), &[])
        else {
            panic!()
        };
        assert_eq!(
            call(Request::Write { file, offset: Some(5 << 30) }, &[1; 60_000]),
            Ok(Outcome::Count((5 << 30) + 60_000))
        );
        assert_eq!(call(Request::Write { file, offset: None }, &[2; 60_000]), Err(Errno::NOSPC));
        assert!(
            matches!(call(Request::Stat(file), &[]), Ok(Outcome::Stat(stat)) if stat.size == (5 << 30) + 60_000)
        );
        call(Request::RemoveFile(at), &[]).and_then(|_| call(Request::Close(file), &[])).unwrap();
    }
}

#[test]
fn a_listing_of_data_keeps_its_place_across_a_snapshot() {
    let store = Model::default();
    let mut volume = store.mount().unwrap();
    for path in ["a", "b"] {
        volume.call(Request::MakeFolder(At { folder: 0, path }), &[], &mut []).unwrap();
    }
    let next_name = |volume: &mut dyn Volume, skip: u64| {
        let mut room_for_one = [0; 7];
        let outcome = volume.call(Request::List { folder: 0, skip }, &[], &mut room_for_one);
        let Ok(Outcome::Count(length)) = outcome else { panic!("{outcome:?}") };
        Entry::decode(&room_for_one[..length as usize]).map(|entry| entry.name).collect::<String>()
    };
    assert_eq!(next_name(&mut volume, 0), "a");
    volume.call(Request::RemoveFolder(At { folder: 0, path: "a" }), &[], &mut []).unwrap();
    volume.call(Request::Sync(0), &[], &mut []).unwrap();
    let handles = volume.unmount();
    let mut volume = store.mount().unwrap();
    volume.inherit(handles).unwrap();
    assert_eq!(next_name(&mut volume, 1), "b");
}
