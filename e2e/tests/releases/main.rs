//! What a publisher can do with releases, as their users see it.
#![allow(clippy::unwrap_used)]

mod channels;
mod crashes;
mod deploying;
mod pages;
mod sharing;
mod stalling;
mod steering;

use pico_e2e::origin::Origin;
use pico_e2e::process::{Ran, Run};
use pico_e2e::sandbox::Sandbox;
use std::fs;

/// A publisher whose `site` is on an origin, and one user of theirs.
struct World {
    sandbox: Sandbox,
    origin: Origin,
    /// It is empty until something is packed.
    link: String,
}

impl std::ops::Deref for World {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

/// A module that prints a line, and then does `last`.
fn module(line: &str, last: &str) -> Vec<u8> {
    let length = line.len() + 1;
    let text = format!(
        r#"(module
            (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
            (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
            (memory (export "memory") 1)
            (data (i32.const 0) "\10\00\00\00\{length:02x}\00\00\00")
            (data (i32.const 16) "{line}\n")
            (func (export "_start") (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))) {last}))"#
    );
    wat::parse_str(text).unwrap()
}

impl World {
    /// Each version is released on `stable`, in turn.
    fn with(versions: &[&str]) -> Self {
        let sandbox = Sandbox::default();
        let mut world = Self { origin: Origin::serve(&sandbox), sandbox, link: String::new() };
        for version in versions {
            world.release(version, &[]);
        }
        world
    }

    /// Makes the project `app` one that prints its version.
    fn edit(&self, version: &str) {
        self.write("app/pico.toml", format!("name = 'app'\nversion = '{version}'\n"));
        self.write("app/app.wasm", module(version, ""));
    }

    fn release(&mut self, version: &str, options: &[&str]) {
        self.edit(version);
        self.pack_as_it_is(options);
    }

    fn pack_as_it_is(&mut self, options: &[&str]) {
        self.link = self.pack("app", &self.origin.url, options);
    }

    /// Runs these words, parted by spaces. `LINK` and `ORIGIN` stand for this world's.
    fn run(&self, words: &str) -> Ran {
        let fill = |word| match word {
            "LINK" => &self.link,
            "ORIGIN" => &self.origin.url,
            word => word,
        };
        self.picodesk(words.split(' ').map(fill)).run()
    }

    /// What the app prints when the user opens it now.
    #[track_caller]
    fn opened(&self) -> String {
        self.open(&self.link, &[]).run().text()
    }

    /// What the app prints after an update.
    #[track_caller]
    fn updated(&self) -> String {
        self.run("apps update LINK").succeeded();
        self.opened()
    }

    /// Each release in a site, as its number, version and channel, with a `!` if it is withdrawn.
    fn listed(&self, site: &str) -> Vec<String> {
        let describe = |release: &serde_json::Value| {
            let mark = if release["withdrawn"] == true { "!" } else { "" };
            let version = release["version"].as_str().unwrap_or("-");
            format!("{} {version} {}{mark}", release["release"], release["channel"].as_str().unwrap())
        };
        self.run(&format!("--json releases {site} app"))
            .json()
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect()
    }

    fn copy(&self, from: &str, to: &str) {
        fs::copy(self.path(from), self.path(to)).unwrap();
    }

    fn page(&self) -> String {
        String::from_utf8(self.read("site/app.html")).unwrap()
    }
}
