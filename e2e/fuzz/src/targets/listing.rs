//! Any listing is safe to read, and one that passes its check is a tree in which every name is found.

use pico_fs::ImageVolume;
use pico_image::listing::{self, Attributes, Contents, Entry, Listing, Node, UnixNode};
use pico_services::files::{At, Outcome, Request, Volume};

const FILES_LENGTH: u64 = 100;

pub fn seeds() -> Vec<Vec<u8>> {
    let folder =
        |nodes: [Node; 3]| Node::Folder(["a", "b", "é"].map(String::from).into_iter().zip(nodes).collect());
    let inner = folder([Node::File(0..1), Node::Folder([].into()), Node::File(1..50)]);
    let version_1 = listing::encode(&folder([inner, Node::File(50..FILES_LENGTH), Node::File(0..0)]));
    let node = |contents| UnixNode { attributes: Attributes { mode: 0o755, modified: 1 }, contents };
    let file = ("a".into(), node(Contents::File(0..FILES_LENGTH)));
    let link = ("b".into(), node(Contents::Symlink("a".into())));
    vec![version_1, listing::encode_unix(&node(Contents::Folder([file, link].into())))]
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
            let at = At { folder: node, path };
            let _ = volume.call(Request::StatAt { at, follow: true }, &[], &mut out);
            let found = volume.call(Request::StatAt { at, follow: false }, &[], &mut out);
            let is_found = matches!(found, Ok(Outcome::Stat(stat)) if stat.inode == child + 1);
            assert!(!is_sound || child == reached && is_found);
            reached += 1;
        }
    }
    is_sound
}
