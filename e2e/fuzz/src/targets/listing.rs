//! Any listing is safe to read, and one that passes its check is a tree in which every name is found.

use pico_fs::ImageVolume;
use pico_image::listing::{self, Entry, Listing, Node};
use pico_services::files::{At, Open, Outcome, Request, Volume};

const FILES_LENGTH: u64 = 100;

pub fn seeds() -> Vec<Vec<u8>> {
    let folder =
        |nodes: [Node; 3]| Node::Folder(["a", "b", "é"].map(String::from).into_iter().zip(nodes).collect());
    let inner = folder([Node::File(0..1), Node::Folder([].into()), Node::File(1..50)]);
    vec![listing::encode(&folder([inner, Node::File(50..FILES_LENGTH), Node::File(0..0)]))]
}

pub fn run(input: &[u8]) -> bool {
    let Ok(listing) = Listing::parse(input) else { return false };
    let is_sound = listing.check(FILES_LENGTH).is_ok();
    let read = |offset: u64, out: &mut [u8]| assert!(!is_sound || offset + out.len() as u64 <= FILES_LENGTH);
    let (mut volume, mut out, mut reached) = (ImageVolume::new(listing, read), [0; 256], 1);
    let entries = (0..).map_while(|index| Some((index as u64, listing.get(index)?.1)));
    for (node, entry) in entries.clone().take(64) {
        let _ = volume.call(Request::Read { file: node, offset: 1, most: 256 }, &[], &mut out);
        let _ = volume.call(Request::List { folder: node, skip: 0 }, &[], &mut out);
        let Entry::Folder(children) = entry else { continue };
        for (child, (path, _)) in children.filter_map(|child| Some((child as u64, listing.get(child)?))) {
            let opened =
                volume.call(Request::Open(At { folder: node, path }, Open::default()), &[], &mut out);
            assert!(
                !is_sound
                    || child == reached && matches!(opened, Ok(Outcome::Opened(found, _)) if found == child)
            );
            reached += 1;
        }
    }
    is_sound
}
