//! An app's page on the web.

use crate::World;

#[test]
fn page_says_what_the_app_is_as_plain_text() {
    let mut world = World::with(&[]);
    world.edit("one");
    world.write("app/pico.toml", "name = 'app'\nversion = '<i>2'\ndescription = 'Cuts & <b>pastes'");
    world.pack_as_it_is(&["--install-url", "https://a.test/get?\"><b>"]);
    let megabytes = world.run("--json releases site app").json()[0]["size"].as_f64().unwrap() / 1e6;
    let page = world.page();
    for text in [
        "version &lt;i&gt;2",
        "Cuts &amp; &lt;b&gt;pastes",
        &format!("{megabytes:.1} MB"),
        "href=\"https://a.test/get?&quot;&gt;&lt;b&gt;\"",
        "sudo apt install",
    ] {
        assert!(page.contains(text), "{text} is not in {page}");
    }
}

#[test]
fn later_releases_keep_the_link_to_picodesk() {
    let mut world = World::with(&[]);
    world.release("one", &["--install-url", "https://a.test/get"]);
    world.release("two", &[]);
    assert!(world.page().contains("version two") && world.page().contains("https://a.test/get"));
}

#[test]
fn page_follows_the_newest_release_on_stable() {
    let mut world = World::with(&["one"]);
    world.release("two", &["--channel", "beta"]);
    assert!(world.page().contains("version one"));
    world.run("promote site app 2 --key key").succeeded();
    assert!(world.page().contains("version two"));
    world.run("rollback site app --to 1 --key key").succeeded();
    assert!(world.page().contains("version one"));
}
