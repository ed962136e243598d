//! No run of file requests that starts in one folder reaches a file above it, by any path or symbolic link.

use crate::examples::encoded;
use pico_fs::MemoryVolume;
use pico_services::files::{At, Handle, Open, Outcome, Request, Volume};

const SECRET: &[u8] = b"secret";

pub fn seeds() -> Vec<Vec<u8>> {
    let at = |path| At { folder: 0, path };
    let how = Open { read: true, write: true, create: true, follow: true, ..Open::default() };
    let requests = [
        Request::MakeFolder(at("a")),
        Request::Symlink { target: "../b", at: at("a/l") },
        Request::Open(at("a/./l"), how),
        Request::Write { file: 1, offset: Some(5000) },
        Request::Resize(1, 3),
        Request::Read { file: 1, offset: 0, most: 9 },
        Request::Link { from: at("b"), to: at("a/../c") },
        Request::Rename { from: at("a"), to: at("d/") },
        Request::List { folder: 0, skip: 0 },
        Request::RemoveFile(at("d/l")),
        Request::RemoveFolder(at("d")),
        Request::Close(1),
    ];
    // `s` is the name of the file above.
    let near_misses =
        [Request::MakeFolder(at("a")), Request::Open(at("a/../s"), how), Request::Open(at("./s"), how)];
    let link =
        [Request::Symlink { target: "../s", at: at("l") }, Request::StatAt { at: at("l"), follow: false }];
    let script = |requests: &[Request<'_>]| requests.iter().flat_map(encoded).collect();
    vec![script(&requests), script(&near_misses), script(&link)]
}

/// Returns whether every request succeeded.
pub fn run(mut input: &[u8]) -> bool {
    let (mut volume, mut out) = (MemoryVolume::new(1 << 20, || 0), [0; 512]);
    let mut call = |request: Request<'_>, tail: &[u8]| volume.call(request, tail, &mut out);
    let at = |path| At { folder: 0, path };
    let mut open = |path, how| match call(Request::Open(at(path), how), &[]) {
        Ok(Outcome::Opened(handle, _)) => handle,
        other => panic!("{other:?}"),
    };
    let secret = open("s", Open { write: true, create: true, ..Open::default() });
    call(Request::Write { file: secret, offset: None }, SECRET).unwrap();
    call(Request::MakeFolder(at("inside")), &[]).unwrap();
    let Ok(Outcome::Opened(inside, _)) = call(Request::Open(at("inside"), Open::default()), &[]) else {
        panic!()
    };
    let before = call(Request::Stat(secret), &[]);

    let (mut handles, mut all_succeeded) = (vec![inside], true);
    while let Ok((mut request, rest)) = postcard::take_from_bytes::<Request<'_>>(input) {
        input = rest;
        // The runtime passes on only handles that are open, so a number here stands for one of those.
        handles_in(&mut request)
            .into_iter()
            .for_each(|handle| *handle = handles[*handle as usize % handles.len()]);
        if let Request::Close(handle) = request {
            let Some(place) = handles.iter().rposition(|&open| open == handle).filter(|&place| place > 0)
            else {
                continue;
            };
            handles.remove(place);
        }
        let outcome = call(request, b"tail");
        if let Ok(Outcome::Opened(handle, _) | Outcome::Loaded { file: handle, .. }) = outcome {
            assert!(handle != secret && handle != 0, "{request:?} got out");
            handles.push(handle);
        }
        assert!(!matches!(request, Request::StatAt { .. }) || outcome != before, "{request:?} got out");
        all_succeeded &= outcome.is_ok();
    }
    assert_eq!(call(Request::StatAt { at: at("s"), follow: false }, &[]), before);
    all_succeeded
}

fn handles_in<'a>(request: &'a mut Request<'_>) -> Vec<&'a mut Handle> {
    use Request::*;
    match request {
        Shared(handle)
        | Close(handle)
        | Resize(handle, _)
        | Sync(handle)
        | Stat(handle)
        | SetTimes(handle, _) => vec![handle],
        Read { file: handle, .. } | Write { file: handle, .. } | List { folder: handle, .. } => vec![handle],
        Open(at, _) | MakeFolder(at) | RemoveFolder(at) | RemoveFile(at) | ReadLink(at) => {
            vec![&mut at.folder]
        }
        StatAt { at, .. } | SetTimesAt { at, .. } | Symlink { at, .. } => vec![&mut at.folder],
        Status(handle) | SetMode(handle, _) | Map(handle) => vec![handle],
        ListStatus { folder: handle, .. } | Lock { file: handle, .. } => vec![handle],
        StatusAt(at) | ReadTarget(at) | SetModeAt { at, .. } => vec![&mut at.folder],
        Create { at, .. } | CreateFolder { at, .. } | CreateSymlink { at, .. } => vec![&mut at.folder],
        ListAll(at) => vec![&mut at.folder],
        Load { at, done_with, .. } => {
            // The first handle must stay open, for the last check.
            *done_with = None;
            vec![&mut at.folder]
        }
        Rename { from, to } | Link { from, to } => vec![&mut from.folder, &mut to.folder],
    }
}
