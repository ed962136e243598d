//! Origins and publishers that mean harm.

use crate::{published, sum};
use pico_e2e::origin::{Fate, Origin};
use pico_e2e::process::{self, Run};
use pico_e2e::sandbox::Sandbox;
use pico_e2e::{forge, noise};
use pico_image::listing::{self, Node};
use pico_image::{Delta, Manifest, PartId, Role};

/// Keeps the core and its cache alive, and afterwards says whether either has swollen.
fn with_bounded_memory(sandbox: &Sandbox, origin: &Origin, scene: impl FnOnce()) {
    sandbox.source("bystander", &[]);
    let mut bystander = sandbox.open(&sandbox.pack("bystander", &origin.url, &[]), &["script"]).start();
    assert_eq!(bystander.ask("list /"), "app data tmp");
    let processes = [sandbox.core().unwrap(), sandbox.helpers("__cache")[0]];
    scene();
    for pid in processes {
        let peak: u64 =
            process::status(pid, "VmHWM").expect("it has died").trim_end_matches(" kB").parse().unwrap();
        assert!(peak < 256 << 10, "{peak} KiB is of the order of the bomb");
    }
    assert_eq!(bystander.ask("list /"), "app data tmp");
}

/// A few kilobytes that unpack to a gibibyte.
fn bomb() -> Vec<u8> {
    zstd::encode_all(std::io::Read::take(std::io::repeat(0), 1 << 30), 1).unwrap()
}

#[test]
fn one_flipped_byte_in_anything_needed_to_start_starts_nothing() {
    let (sandbox, _origin, link) = published(&[("note", b"a file")]);
    let (site, manifest) = (sandbox.path("site"), forge::manifest(&sandbox.path("site"), "app"));
    for part in
        [Role::Runtime, forge::code(), Role::Listing, Role::Files].map(|role| manifest.part(role).unwrap())
    {
        for object in [part.recipe, forge::recipe(&site, part).packs[0]] {
            let (path, sound) =
                (format!("site/{}", object.path()), sandbox.read(&format!("site/{}", object.path())));
            let mut flipped = sound.clone();
            flipped[sound.len() - 2] ^= 4;
            sandbox.write(&path, flipped);
            sandbox.forget();
            sandbox.open(&link, &["read", "/app/note"]).run().refused("does not match the hash");
            sandbox.write(&path, sound);
        }
    }
    assert_eq!(sandbox.open(&link, &["read", "/app/note"]).run().text(), "a file");
}

#[test]
fn bombs_and_endless_bodies_are_refused_in_bounded_memory() {
    let (sandbox, origin, link) = published(&[]);
    let bomb = bomb();
    with_bounded_memory(&sandbox, &origin, || {
        origin.misbehave(|_, response| response.fate = Fate::Endless);
        sandbox.open(&link, &[]).run().refused("larger than the limit of 128 KiB");
        origin.behave();

        let old = forge::manifest(&sandbox.path("site"), "app").part(forge::code()).unwrap().id;
        forge::edit(&sandbox, "app", |manifest| {
            let code = forge::part(manifest, forge::code());
            forge::replace(&sandbox, code, &noise(1, 100_000), &bomb);
            code.deltas = vec![Delta { base: old, patch: forge::store(&sandbox, &bomb) }];
        });
        sandbox.open(&link, &[]).run().refused("does not match the hash");
        origin.misbehave(|request, response| {
            response.fate = if request.path.starts_with("packs") { Fate::Endless } else { Fate::Whole }
        });
        sandbox.open(&link, &[]).run().refused("does not match the hash");
    });
}

#[test]
fn manifests_and_listings_past_the_limits_or_with_dots_are_refused() {
    let (sandbox, _origin, link) = published(&[("note", b"a file")]);
    let sound = sandbox.read("site/app.boot");
    let refused = |cause: &str, change: &dyn Fn(&mut Manifest)| {
        sandbox.write("site/app.boot", &sound);
        forge::edit(&sandbox, "app", change);
        sandbox.open(&link, &[]).run().refused(cause);
    };
    refused("4 GiB in a part", &|manifest| forge::part(manifest, Role::Files).id.length = 1 << 40);
    refused("24 MiB in one download", &|manifest| forge::part(manifest, Role::Files).recipe.size = u32::MAX);
    refused("1,048,576 files", &|manifest| forge::part(manifest, Role::Listing).id.length = 1 << 30);
    refused("256 bytes in a title", &|manifest| manifest.title = "x".repeat(10_000));
    refused("4 MiB in a run", &|manifest| {
        forge::replace(&sandbox, forge::part(manifest, forge::code()), &noise(1, 5 << 20), b"x")
    });

    let folder = |name: &str, child: Node| Node::Folder([(name.to_owned(), child)].into());
    let deep = (0..100).fold(Node::File(0..1), |child, _| folder("a", child));
    let named = |name: &str| folder(name, Node::File(0..1));
    for (cause, tree) in [
        ("64 levels", deep),
        ("`..`", named("..")),
        ("`..`", named("../../x")),
        ("damaged", folder("a", Node::File(0..999))),
    ] {
        let bytes = listing::encode(&tree);
        refused(cause, &|manifest| {
            forge::replace(
                &sandbox,
                forge::part(manifest, Role::Listing),
                &bytes,
                &zstd::encode_all(&bytes[..], 1).unwrap(),
            )
        });
    }
}

#[test]
fn one_publisher_can_not_spoil_a_chunk_or_a_part_for_another() {
    let file = noise(1, 300_000);
    let (sandbox, origin, link) = published(&[("shared", &file)]);
    let real = forge::recipe(
        &sandbox.path("site"),
        forge::manifest(&sandbox.path("site"), "app").part(Role::Files).unwrap(),
    );
    let evil = noise(2, file.len());
    for (name, names_real_chunks) in [("chunks", true), ("part", false)] {
        sandbox.source(name, &[("shared", &file)]);
        let spoiler = sandbox.pack(name, &origin.url, &[]);
        forge::edit(&sandbox, name, |manifest| {
            let part = forge::part(manifest, Role::Files);
            forge::replace(&sandbox, part, &evil, &zstd::encode_all(&evil[..], 1).unwrap());
            let mut recipe = forge::recipe(&sandbox.path("site"), part);
            recipe.leaves.clone_from(&real.leaves);
            if names_real_chunks {
                (recipe.chunks, recipe.order, recipe.runs[0].chunks) =
                    (real.chunks.clone(), real.order.clone(), real.chunks.len() as u32);
            }
            (part.id, part.recipe) = (PartId::of(&file), forge::store(&sandbox, &recipe.encode()));
        });
        sandbox.open(&spoiler, &["sum", "/app/shared"]).run().refused("not match");
    }
    assert_eq!(sandbox.picodesk(["cache", "verify", "--json"]).run().json()["damaged"], 0);
    assert_eq!(sandbox.open(&link, &["sum", "/app/shared"]).run().text(), sum(&file));
}
