//! An accepted manifest is within every limit that its readers rely on.

use crate::examples;
use pico_image::{MAX_DELTAS, MAX_OBJECT, MAX_PART, MAX_SPANS, Manifest, PAGE, Role};

pub fn seeds() -> Vec<Vec<u8>> {
    vec![examples::manifest().encode()]
}

pub fn run(input: &[u8]) -> bool {
    let Ok(mut manifest) = Manifest::parse(input) else { return false };
    assert_eq!(manifest.part(Role::Runtime).unwrap().id, manifest.head.runtime);
    for part in &manifest.parts {
        assert!(std::ptr::eq(manifest.part(part.role).unwrap(), part), "a role comes twice");
    }
    for part in manifest.served_parts() {
        assert!((1..=MAX_PART).contains(&part.id.length) && part.recipe.size <= MAX_OBJECT);
        assert!(part.deltas.len() <= MAX_DELTAS && part.spans.len() <= MAX_SPANS);
        assert!(
            part.deltas.iter().all(|delta| delta.base.length <= MAX_PART && delta.patch.size <= MAX_OBJECT)
        );
        if let Role::Startup(_) = part.role {
            assert_eq!(
                part.spans.iter().map(|span| u64::from(span.pages) * PAGE).sum::<u64>(),
                part.id.length
            );
        }
    }
    // The order of the parts means nothing, and the font is written last.
    manifest.parts.sort_by_key(|part| part.role == Role::Font);
    assert_eq!(Manifest::parse(&manifest.encode()), Ok(manifest));
    true
}
