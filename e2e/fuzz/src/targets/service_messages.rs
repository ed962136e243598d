//! Every request and reply of a service survives being written again. The first byte says which it is.

use crate::examples::encoded;
use pico_services::display::{Rect, Size};
use pico_services::files::{At, Entry, Errno, Outcome};
use pico_services::{
    Reply, accessibility, cache, clipboard, display, documents, files, links, printing, session, snapshots,
    storage, tab,
};
use serde::{Deserialize, Serialize};

pub fn seeds() -> Vec<Vec<u8>> {
    let at = At { folder: 0, path: "a/é" };
    vec![
        encoded(&(0u8, cache::Request::Read { part: [1; 32], offset: 1 << 16, length: 1 << 40 })),
        encoded(&(1u8, Reply::Ok(cache::Extent { offset: 0, mac: Some([2; 32]) }))),
        encoded(&(2u8, session::Request::Touched { code: true, page: 300 })),
        encoded(&(3u8, Reply::Ok(session::Setup::default()))),
        encoded(&(4u8, display::Request::Present(Rect { x: 30, y: u32::MAX, width: u32::MAX, height: 9 }))),
        encoded(&(4u8, display::Request::Present(Rect { x: 30, y: 10, width: 20, height: 9 }))),
        encoded(&(5u8, Reply::Ok(Size::default()))),
        encoded(&(6u8, files::Request::Rename { from: at, to: at })),
        encoded(&(7u8, Reply::Ok(Ok::<_, Errno>(Outcome::Stat(files::Stat::default()))))),
        encoded(&(8u8, [Entry { name: "é", inode: 1, kind: files::Kind::File }; 2])),
        encoded(&(9u8, storage::Request::Write { drops: 1, puts: 300, durable: true }, Some([4u8; 16]))),
        encoded(&(10u8, links::Request::Name([3; 16]))),
        encoded(&(11u8, tab::Request::Move(1, Rect { x: 30, y: u32::MAX, width: u32::MAX, height: 9 }))),
        encoded(&(12u8, clipboard::Request::Write { offset: 300, last: true })),
        encoded(&(
            13u8,
            documents::Request::Choose { purpose: documents::Purpose::Save, name: "é", extensions: "a b" },
        )),
        encoded(&(14u8, snapshots::Request::Done(Some([5; 32])))),
        encoded(&(15u8, 1u8, [0u8; 3], 1u8, [0u8; 3], [9u8; 4])),
        encoded(&(16u8, accessibility::Request::Write { offset: 300, last: true })),
        encoded(&(17u8, printing::Request::Write { offset: 300, last: false })),
    ]
}

pub fn run(input: &[u8]) -> bool {
    match input {
        [0, message @ ..] => again::<cache::Request>(message).is_some(),
        [1, message @ ..] => again::<Reply<cache::Extent>>(message).is_some(),
        [2, message @ ..] => again::<session::Request>(message).is_some(),
        [3, message @ ..] => again::<Reply<session::Setup>>(message).is_some(),
        [4, message @ ..] => again::<display::Request>(message).inspect(stays_on_the_canvas).is_some(),
        [5, message @ ..] => again::<Reply<Size>>(message).is_some(),
        [6, message @ ..] => again::<files::Request<'_>>(message).is_some(),
        [7, message @ ..] => again::<Reply<Result<Outcome, Errno>>>(message).is_some(),
        [8, entries @ ..] => {
            let mut out = vec![0; entries.len()];
            let Outcome::Count(length) = Entry::encode(Entry::decode(entries), &mut out) else {
                panic!("no count")
            };
            assert!(Entry::decode(&out[..length as usize]).eq(Entry::decode(entries)));
            length > 0
        }
        [9, message @ ..] => again::<storage::Message>(message).is_some(),
        [10, message @ ..] => again::<links::Request>(message).is_some(),
        [11, message @ ..] => again::<tab::Request>(message).is_some(),
        [12, message @ ..] => again::<clipboard::Request>(message).is_some(),
        [13, message @ ..] => again::<documents::Request<'_>>(message).is_some(),
        [14, message @ ..] => again::<snapshots::Request>(message).is_some(),
        [15, picture @ ..] => clipboard::Picture::parse(picture).inspect(has_all_its_pixels).is_some(),
        [16, message @ ..] => again::<accessibility::Request>(message).is_some(),
        [17, message @ ..] => again::<printing::Request>(message).is_some(),
        _ => false,
    }
}

fn again<'a, T: Deserialize<'a> + Serialize + PartialEq + std::fmt::Debug>(bytes: &'a [u8]) -> Option<T> {
    let (message, tail) = postcard::take_from_bytes::<T>(bytes).ok()?;
    let (read, written) = (&bytes[..bytes.len() - tail.len()], encoded(&message));
    // Postcard reads a number that is padded, and never writes one.
    assert!(written == read || written.len() < read.len(), "{message:?}");
    Some(message)
}

fn stays_on_the_canvas(request: &display::Request) {
    let (display::Request::Present(rect), size) = (request, Size { width: 40, height: 30, scale: 100 })
    else {
        return;
    };
    for row in rect.clipped(size).rows(size) {
        assert!(row.end <= 40 * 30 && (row.is_empty() || row.start / 40 == (row.end - 1) / 40));
    }
}

fn has_all_its_pixels(picture: &clipboard::Picture<'_>) {
    assert_eq!(picture.pixels.len() as u128, 4 * u128::from(picture.width) * u128::from(picture.height));
}
