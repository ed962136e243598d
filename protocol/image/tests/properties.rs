#![allow(clippy::unwrap_used)]

use fastrand::Rng;
use pico_image::listing::{self, Listing, Node};
use pico_image::proof::{self, LEAF};
use pico_image::recipe::{Recipe, Run};
use pico_image::{Head, Invalid, Manifest, Object, Part, PartId, Role, RuntimeLayout};

fn bytes(random: &mut Rng, length: u64) -> Vec<u8> {
    let mut bytes = vec![0; length as usize];
    random.fill(&mut bytes);
    bytes
}

#[test]
fn every_range_of_leaves_is_proven_and_no_change_to_one_is() {
    let mut random = Rng::with_seed(1);
    for length in [1, LEAF, LEAF + 1, 2 * LEAF, 3 * LEAF - 7, 5 * LEAF, 8 * LEAF + 100] {
        let part = bytes(&mut random, length);
        let (id, leaves) = (PartId::of(&part), proof::leaves(&part).collect::<Vec<_>>());
        assert!(proof::leaves_match(&id, &leaves));
        for (first, end) in (0..leaves.len() as u64)
            .flat_map(|first| (first + 1..=leaves.len() as u64).map(move |end| (first, end)))
        {
            let (range, mut hashes) = (first * LEAF..length.min(end * LEAF), Vec::new());
            proof::prove(length, &leaves, &range, |hash| hashes.extend(hash));
            let mut piece = part[range.start as usize..range.end as usize].to_vec();
            assert!(proof::verify(&id, range.start, &piece, &hashes), "{range:?} of {length}");
            assert!(
                !proof::verify(&id, range.start + LEAF, &piece, &hashes)
                    && !proof::verify(&id, range.start, &piece[1..], &hashes)
            );
            assert!(
                hashes.is_empty() || !proof::verify(&id, range.start, &piece, &hashes[..hashes.len() - 1])
            );
            let at = random.usize(..piece.len());
            piece[at] ^= 1;
            assert!(!proof::verify(&id, range.start, &piece, &hashes));
        }
    }
}

#[test]
fn damaged_manifests_recipes_and_listings_are_refused_or_safe_to_use() {
    let mut random = Rng::with_seed(2);
    let contents = bytes(&mut random, 3 * LEAF);
    let id = PartId::of(&contents);
    let (mut recipe, _) = Recipe::describe(&contents, [LEAF as usize / 2; 6].into_iter());
    (recipe.packs, recipe.runs) =
        (vec![Object { hash: [0; 32], size: 100 }], vec![Run { pack: 0, offset: 0, size: 100, chunks: 6 }]);
    let head = Head {
        runtime: id,
        layout: RuntimeLayout { entry: 0, data_offset: 0, memory_size: 0 },
        local: false,
    };
    let part =
        Part { role: Role::Runtime, id, recipe: Object::default(), deltas: Vec::new(), spans: Vec::new() };
    let manifest = Manifest {
        head,
        title: "é".into(),
        parts: vec![part],
        icon: None,
        on_demand_start: None,
        launch: Default::default(),
        about: None,
        toolkit: None,
        opens: Vec::new(),
    };
    let folder = |names: [&str; 2], nodes: [Node; 2]| {
        Node::Folder(names.map(String::from).into_iter().zip(nodes).collect())
    };
    let tree = listing::encode(&folder(
        ["a", "b"],
        [folder(["c", "d"], [Node::File(0..1), Node::File(1..2)]), Node::File(2..9)],
    ));
    assert_eq!(
        (Manifest::parse(&manifest.encode()), Recipe::parse(&recipe.encode(), &id)),
        (Ok(manifest.clone()), Ok(recipe.clone()))
    );
    assert_eq!(Listing::parse(&tree).unwrap().check(9), Ok(()));
    assert_eq!(Manifest::parse(&[&[2], &manifest.encode()[1..]].concat()), Err(Invalid::Newer(2)));

    let mut refusals = 0;
    for _ in 0..5000 {
        let mut damage = |mut bytes: Vec<u8>| {
            (0..random.usize(1..4)).for_each(|_| {
                *bytes.iter_mut().nth_back(random.usize(..100)).unwrap() =
                    [0, 1, 0xff, random.u8(..)][random.usize(..4)]
            });
            bytes
        };
        refusals += usize::from(Manifest::parse(&damage(manifest.encode())).is_err());
        refusals +=
            usize::from(Listing::parse(&damage(tree.clone())).and_then(|listing| listing.check(9)).is_err());
        if let Ok(recipe) = Recipe::parse(&damage(recipe.encode()), &id) {
            assert!(recipe.run_chunks().all(|(run, chunks)| chunks.end <= recipe.chunks.len()
                && run.range().end <= recipe.packs[run.pack as usize].size.into()));
            assert_eq!(
                recipe
                    .order
                    .iter()
                    .map(|&index| u64::from(recipe.chunks[index as usize].length))
                    .sum::<u64>(),
                id.length
            );
        }
    }
    assert!(refusals > 3000);
}

/// A manifest whose files part is three leaves long.
fn manifest_with_files(icon: Option<Vec<u8>>, on_demand_start: Option<u64>) -> Manifest {
    let id = PartId { hash: [1; 32], length: 3 * LEAF };
    let part =
        |role: Role| Part { role, id, recipe: Object::default(), deltas: Vec::new(), spans: Vec::new() };
    let layout = RuntimeLayout { entry: 0, data_offset: 0, memory_size: 0 };
    let head = Head { runtime: id, layout, local: false };
    Manifest {
        head,
        title: String::new(),
        parts: [Role::Runtime, Role::Files].map(part).into(),
        icon,
        on_demand_start,
        launch: Default::default(),
        about: None,
        toolkit: None,
        opens: Vec::new(),
    }
}

#[test]
fn the_start_of_on_demand_files_only_adds_to_the_end_of_a_manifest() {
    for icon in [None, Some(vec![7; 48 * 48 * 4])] {
        let with = manifest_with_files(icon.clone(), Some(5));
        let without = manifest_with_files(icon, None).encode();
        assert_eq!(with.encode(), [&without[..], b"on-demand\x05"].concat());
        assert_eq!(Manifest::parse(&with.encode()), Ok(with));
    }
}

#[test]
fn on_demand_files_can_not_start_past_the_files() {
    let manifest = manifest_with_files(None, Some(3 * LEAF + 1));
    assert_eq!(Manifest::parse(&manifest.encode()), Err(Invalid::Damaged));
}

#[test]
fn the_leaf_in_which_on_demand_files_start_is_required() {
    let manifest = manifest_with_files(None, Some(LEAF + 1));
    let lengths: Vec<u64> = manifest.parts.iter().map(|part| manifest.required_length(part)).collect();
    assert_eq!(lengths, [3 * LEAF, 2 * LEAF]);
}
