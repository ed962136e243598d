//! What the origin sends before an app's first frame, and for an update.

use super::apps::{self, App, Published};
use super::median_of;
use super::session::Session;
use crate::Row;
use pico_e2e::debian;
use pico_e2e::origin::Origin;
use pico_e2e::process::{self, Run, eventually};
use pico_e2e::sandbox::Sandbox;

const LIBRARY: &str = "libglib2.0-0";

pub fn first_frame() -> Vec<Row> {
    let session = Session::start();
    let client = &session.sandbox;
    let apps: Vec<_> = apps::chosen().into_iter().map(|app| (app, app.publish(client))).collect();
    let open_alone = |(_, published): &(App, Published)| {
        let stats = client.picodesk(["--json", "cache", "stats"]).run().json();
        assert_eq!(stats["chunks"], 0, "the cache is not empty");
        open_and_remove(&session, published)
    };
    let alone: Vec<u64> = apps.iter().map(open_alone).collect();
    let fetch =
        |published: &Published| client.picodesk(["cache", "fetch", &published.link]).run().succeeded();
    for (_, published) in &apps {
        fetch(published);
    }

    let mut from_empty = Vec::new();
    let mut among_others = Vec::new();
    for ((app, published), alone) in apps.iter().zip(alone) {
        remove(client, published);
        let shared = open_and_remove(&session, published);
        fetch(published);
        let row = |case: &str, bytes: u64| {
            Row::new(&format!("Before the first frame of {}, {case}", app.name()), "bytes", bytes as f64)
        };
        let packages = debian::package_sizes(app.set).into_values().sum::<u64>();
        from_empty.push(row("from an empty cache", alone).against("its .deb files", packages as f64, None));
        among_others.push(row("with the other apps cached", shared).against(
            "from an empty cache",
            alone as f64,
            None,
        ));
    }
    from_empty.push(median_of("Bytes from an empty cache", &from_empty, Some(0.35)));
    among_others.push(median_of("Bytes with the other apps cached", &among_others, Some(0.25)));
    from_empty.into_iter().chain(among_others).collect()
}

pub fn update() -> Vec<Row> {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let release = |set: &str| {
        debian::project(&sandbox, "editor", set, &[], "");
        let link = debian::pack(&sandbox, "editor", &origin.url, &["--record-startup"]);
        sandbox.picodesk(["apps", "update", &link]).run().succeeded();
        origin.take_log().iter().map(|served| served.bytes).sum::<u64>()
    };
    release("bench/earlier");
    let bytes = release(apps::EDITOR.set);
    let package = debian::package_sizes(apps::EDITOR.set)[LIBRARY];
    vec![Row::new("An update to a newer revision of GLib", "bytes", bytes as f64).against(
        "its .deb",
        package as f64,
        Some(1.0),
    )]
}

/// Returns the bytes that came before the first frame. The rest is fetched only a moment after that.
fn open_and_remove(session: &Session, published: &Published) -> u64 {
    published.origin.take_log();
    session.linked(&published.link, None).arg("--wait").run().succeeded();
    let bytes = published.origin.take_log().iter().map(|served| served.bytes).sum();
    // Hanging up spares the wait for the rest.
    published.origin.go_down();
    remove(&session.sandbox, published);
    published.origin.behave();
    bytes
}

/// Leaves in the cache only what the other apps have.
fn remove(client: &Sandbox, published: &Published) {
    client.picodesk(["--yes", "apps", "remove", &published.link]).run().succeeded();
    // A download that is still being tried would keep its image. The window starts another core.
    let core = client.core();
    core.into_iter().for_each(process::kill);
    eventually("another core", || client.core().filter(|&next| Some(next) != core));
    client.picodesk(["cache", "prune"]).run().succeeded();
}
