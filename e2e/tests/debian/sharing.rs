//! How a root is laid out, so that it can be mapped, shared between apps, and fetched only in part.

use crate::image::Image;
use crate::repository::{Deb, Machine, app, deb};
use pico_e2e::noise;
use std::collections::HashSet;

fn library() -> Deb {
    let package = deb("library", "1", &[]).file("usr/lib/big.so", noise(1, 300_001));
    (0..40).fold(package, |package, number| {
        package.file(&format!("usr/share/library/{number}"), noise(number + 2, 999))
    })
}

#[test]
fn files_that_may_be_mapped_start_on_a_page() {
    let package =
        app(&[]).file("usr/lib/a", "small").file("usr/lib/b", "\x7fELF").file("usr/lib/c", noise(1, 4097));
    let image = Machine::with(&[package.file("usr/lib/d", "small")]).pack();
    for path in ["usr/lib/b", "usr/lib/c"] {
        let range = image.range(path);
        assert_eq!(range.start % 4096, 0);
        assert!(image.files[range.end..range.end.next_multiple_of(4096)].iter().all(|&byte| byte == 0));
    }
    assert_eq!(image.bytes("usr/lib/c"), noise(1, 4097));
    assert_eq!(image.files.len() % 4096, 0);
}

#[test]
fn a_second_publishers_copy_of_a_library_costs_no_download() {
    let first = Machine::with(&[app(&["Depends: library"]), library()]).pack();
    let neighbour =
        |name: &str| deb(name, "1", &[]).file(&format!("usr/share/library/2{name}"), noise(99, 777));
    let second =
        Machine::with(&[app(&["Depends: k, library, m"]), neighbour("k"), library(), neighbour("m")]).pack();
    let cached: HashSet<_> = first.recipe.chunks.iter().map(|chunk| chunk.hash).collect();
    let recipe = &second.recipe;
    let lacking = recipe.run_chunks().filter(|(_, chunks)| {
        recipe.chunks[chunks.clone()].iter().any(|chunk| !cached.contains(&chunk.hash))
    });
    let download: u32 = lacking.map(|(run, _)| run.size).sum();
    assert!((777..3000).contains(&download), "{download}");
}

#[test]
fn manuals_are_on_demand_unless_the_project_says_otherwise() {
    let paths =
        ["usr/share/man/man1/app.1", "usr/share/locale/de/LC_MESSAGES/app.mo", "usr/share/app/levels"];
    let machine = Machine::with(&[paths.iter().fold(app(&[]), |package, path| package.file(path, path))]);
    let on_demand = |image: Image| paths.map(|path| image.is_on_demand(path));
    assert_eq!(on_demand(machine.pack()), [true, true, false]);
    machine.project("packages = ['app']\non_demand = ['/usr/share/app/', '!*.mo']");
    assert_eq!(on_demand(machine.pack()), [true, false, true]);
}
