//! What packing and downloading cost: a toolkit's base, and one code for two CPUs.

use crate::World;
use pico_e2e::forge;
use pico_e2e::origin::Response;
use pico_e2e::sandbox::Sandbox;
use pico_e2e::toolkit::Publisher;
use pico_image::{Cpu, Role};

#[test]
fn second_egui_app_draws_on_a_third_of_its_cold_bytes() {
    let client = Sandbox::default();
    let [first, second] = ["gallery", "notes"].map(|name| Publisher::new(&client, name));
    let (cold, cold_picture) = second.first_frame(&client);
    client.forget();
    first.fetch(&client);
    let (warm, warm_picture) = second.first_frame(&client);
    assert!(warm_picture == cold_picture);
    assert!(warm * 100 <= cold * 35, "{warm} of {cold}");
}

#[test]
fn first_egui_app_is_only_a_little_dearer() {
    let client = Sandbox::default();
    let notes = Publisher::new(&client, "notes");
    let fetched = notes.fetch(&client);
    assert!(fetched * 100 <= notes.size_of_code() * 115, "{fetched} for {}", notes.size_of_code());
}

#[test]
fn app_is_fetched_though_its_toolkit_has_left_the_origin() {
    let client = Sandbox::default();
    let notes = Publisher::new(&client, "notes");
    let recipe = forge::manifest(&notes.sandbox.path("site"), "notes").toolkit.unwrap().part.recipe.path();
    notes.origin.misbehave(move |request, response| {
        if request.path == recipe {
            *response = Response::plain(404, "");
        }
    });
    let fetched = notes.fetch(&client);
    // A run that repeats another's chunks is not fetched.
    assert!(fetched * 100 >= notes.size_of_code() * 90, "{fetched} for {}", notes.size_of_code());
}

/// Packs a module that does this, with 5 MiB in a custom section. Returns whether both CPUs have the same code.
fn has_one_code(instructions: &str, options: &[&str]) -> bool {
    let mut world = World::with(&[]);
    world.edit("large");
    let mut module = crate::module("large", instructions);
    // The section's id, its length, and its empty name.
    module.extend([0, 0x80, 0x80, 0xc0, 0x02]);
    module.extend(vec![0; 5 << 20]);
    world.write("app/app.wasm", module);
    world.link = world.pack_with_only("app", &world.origin.url, options, &[]);
    assert_eq!(world.opened(), "large");
    let manifest = forge::manifest(&world.path("site"), "app");
    let [newer, older] = [Cpu::V3, Cpu::V2].map(|cpu| manifest.part(Role::Code(cpu)).unwrap().id);
    newer == older
}

#[test]
fn large_module_is_compiled_twice_only_if_it_has_vectors_and_is_not_packed_fast() {
    let vectors = "(v128.store (i32.const 64) (v128.load (i32.const 0)))";
    assert!(has_one_code("", &[]));
    assert!(!has_one_code(vectors, &[]));
    assert!(has_one_code(vectors, &["--fast"]));
}
