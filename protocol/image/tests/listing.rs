//! Both versions of the listing.
#![allow(clippy::unwrap_used)]

use pico_image::Invalid;
use pico_image::listing::{self, Attributes, Contents, Entry, Listing, Node, UnixNode};

fn node(mode: u16, contents: Contents) -> UnixNode {
    UnixNode { attributes: Attributes { mode, modified: 1 << 33 }, contents }
}

/// A top folder that holds the file `a` and the link `b`.
fn with_link(target: &str) -> Vec<u8> {
    let file = ("a".into(), node(0o750, Contents::File(0..9)));
    let link = ("b".into(), node(0o777, Contents::Symlink(target.into())));
    listing::encode_unix(&node(0o755, Contents::Folder([file, link].into())))
}

#[test]
fn version_1_keeps_its_bytes() {
    let bytes = listing::encode(&Node::Folder([("a".into(), Node::File(3..7))].into()));
    let top = [0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0];
    let file = [0, 0, 0, 0, 1, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0];
    assert_eq!(bytes, [&[2, 0, 0, 0], &top[..], &file, b"a"].concat());
    let listing = Listing::parse(&bytes).unwrap();
    assert_eq!(listing.find(0, b"a"), Some(1));
    assert_eq!(listing.attributes(1), Some(Attributes { mode: 0o644, modified: 0 }));
}

#[test]
fn version_2_gives_back_what_was_encoded() {
    let bytes = with_link("/usr/é");
    let listing = Listing::parse(&bytes).unwrap();
    assert_eq!(listing.check(9), Ok(()));
    assert_eq!([b"a", b"b", b"c"].map(|name| listing.find(0, name)), [Some(1), Some(2), None]);
    assert_eq!(listing.get(1), Some(("a", Entry::File(0..9))));
    assert_eq!(listing.get(2), Some(("b", Entry::Symlink)));
    assert_eq!([1, 2].map(|index| listing.link_target(index)), [None, Some("/usr/é")]);
    assert_eq!(listing.attributes(1), Some(Attributes { mode: 0o750, modified: 1 << 33 }));
}

#[test]
fn impossible_targets_are_refused() {
    for target in ["", "a\0b", &"a".repeat(4096)] {
        assert_eq!(Listing::parse(&with_link(target)).unwrap().check(9), Err(Invalid::Damaged));
    }
}

#[test]
fn a_newer_version_is_refused() {
    let mut bytes = with_link("a");
    bytes[4] = 3;
    assert_eq!(Listing::parse(&bytes).err(), Some(Invalid::Newer(3)));
}
