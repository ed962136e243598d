//! The boot block's code, which reads only a manifest's head, sees what everyone else does.

use crate::examples::{self, encoded};
use pico_image::{Head, Manifest};

pub fn seeds() -> Vec<Vec<u8>> {
    vec![examples::manifest().encode(), encoded(&(1u16, examples::manifest().head))]
}

pub fn run(input: &[u8]) -> bool {
    let head = Head::parse(input).ok();
    if let Ok(manifest) = Manifest::parse(input) {
        assert_eq!(head.map(|(head, _)| head), Some(manifest.head));
    }
    let Some((head, rest)) = head else { return false };
    assert!(input.ends_with(rest));
    assert_eq!(Head::parse(&[&encoded(&(1u16, head)), rest].concat()), Ok((head, rest)));
    true
}
