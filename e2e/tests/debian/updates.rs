//! What a client downloads when one package gets a new revision.

use crate::repository::{Deb, Machine, SUITE, app, deb};
use pico_e2e::noise;
use pico_e2e::origin::Origin;
use pico_e2e::process::Run;
use pico_e2e::sandbox::HOST;

const LIBRARY: usize = 2 << 20;

/// A rebuild changes a few bytes in every chunk. The other files make the listing and the recipe long.
fn packages(revision: u8) -> [Deb; 2] {
    let mut library = noise(1, LIBRARY);
    library.iter_mut().step_by(3000).for_each(|byte| *byte = revision);
    let files = (0..3000)
        .map(|number| (format!("usr/share/app/{:x?}", noise(number + 2, 8)), noise(number + 2, 5000)));
    let app = files.fold(app(&["Depends: library"]), |package, (path, bytes)| package.file(&path, bytes));
    [app, deb("library", &format!("1-{revision}"), &[]).file("usr/lib/library.so", library)]
}

/// Returns the bytes that the second release costs, after `between` has had its way with the client.
fn update(between: impl FnOnce(&Machine)) -> u64 {
    let machine = Machine::with(&packages(1));
    let origin = Origin::serve(&machine.sandbox);
    let release = || {
        let terms = ["--key", "key", "--host", HOST, "--out", "site", "--origin", &origin.url];
        let packed = machine.picodesk(&["--json", "pack", "app", "--fast"]).args(terms).run().json();
        packed["keyed_link"].as_str().unwrap().to_owned()
    };
    let link = release();
    machine.picodesk(&["apps", "update", &link]).run().succeeded();
    machine.offer(SUITE, &packages(2));
    machine.picodesk(&["lock", "app", "--update"]).run().succeeded();
    release();
    between(&machine);
    origin.take_log();
    machine.picodesk(&["apps", "update", &link]).run().succeeded();
    assert_eq!(machine.picodesk(&["--json", "apps", "list"]).run().json()[0]["offline"], true);
    origin.take_image_bytes()
}

#[test]
fn an_update_costs_only_what_has_changed() {
    let bytes = update(|_| {});
    assert!(bytes < 40_000, "{bytes}");
}

#[test]
fn an_update_does_without_a_patch_whose_base_is_damaged() {
    let bytes = update(|machine| {
        machine.sandbox.settle();
        let heap = machine.sandbox.path("home/cache/chunks");
        let mut bytes = std::fs::read(&heap).unwrap();
        let sample = &noise(1, LIBRARY)[100_000..100_032];
        let place = bytes.windows(sample.len()).position(|window| window == sample).unwrap();
        bytes[place] ^= 1;
        std::fs::write(heap, bytes).unwrap();
    });
    assert!(bytes > LIBRARY as u64, "{bytes}");
}
