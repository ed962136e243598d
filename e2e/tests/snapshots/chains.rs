//! `--base`

use crate::{Site, does};
use pico_e2e::process::Run;
use std::fs;

#[test]
fn increments_are_small_and_each_is_a_point_to_go_back_to() {
    let site = Site::new();
    let mut app = site.start("home");
    does(
        &mut app,
        &["noise 6", "bulk 3 /data/large", "write /data/gone soon", "set 0", "write /data/note 0"],
    );
    let (sum, whole) = (app.ask("sum"), site.save("home", &["0"]));
    for step in 1..=2 {
        does(&mut app, &[&format!("set {step}"), &format!("write /data/note {step}")]);
        app.ask("remove /data/gone");
        let size = site.save("home", &[&step.to_string(), "--base", &(step - 1).to_string()]);
        assert!(size < whole / 50, "{size} of {whole}");
    }
    fs::rename(site.path("0"), site.path("any name")).unwrap();
    for (capsule, step, gone) in [("2", 2, "NotFound"), ("any name", 0, "soon"), ("1", 1, "NotFound")] {
        site.load("other", &[capsule, "--yes"]).succeeded();
        let said = site.visit("other", "get\nread /data/note\nread /data/gone\nsum").text();
        assert_eq!(said, format!("{step}\n{step}\n{gone}\n{sum}"));
    }
    site.on("other", &["apps", "export", &site.link, "out"]).run().succeeded();
    assert_eq!(site.read("out/large").len(), 3 << 20);
}

#[test]
fn a_base_is_never_overwritten_and_must_be_of_the_same_app() {
    let site = Site::new();
    let other = site.publish("other", "sleeper", &[]);
    site.visit("home", "write /data/note kept").succeeded();
    site.open(&other, &[]).run().succeeded();
    site.save("home", &["first"]);
    site.save("home", &["second", "--base", "first"]);
    let (before, save) = (site.read("first"), |link: &str, more: &[&str]| {
        site.on("home", &[&["capsule", "save", link], more].concat()).run()
    });
    save(&site.link, &["./first", "--base", "second", "--yes"]).refused("is a base of the new capsule");
    save(&site.link, &["first"]).refused("Replace first?");
    save(&other, &["third", "--base", "first"]).refused("a capsule of another app");
    save("demo.test/unknown", &["third"]).refused("is not a known app");
    assert!(site.read("first") == before && !site.path("third").exists());
}
