//! Apps' stored data, from the outside.
#![allow(clippy::unwrap_used)]

mod crashes;
mod hostile;
mod interruptions;
mod keeping;
mod moving;
mod power_cut;
mod publishers;
mod room;
mod soak;
mod terminal;

use pico_e2e::origin::Origin;
use pico_e2e::process::{Ran, Run};
use pico_e2e::sandbox::Sandbox;
use std::ops::Deref;
use std::process::Command;

/// A sandbox in which `probe` is published as `app`.
struct Site {
    sandbox: Sandbox,
    origin: Origin,
    link: String,
}

impl Deref for Site {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Site {
    fn new() -> Self {
        let sandbox = Sandbox::default();
        let mut site = Self { origin: Origin::serve(&sandbox), sandbox, link: String::new() };
        site.link = site.publish("app");
        site
    }

    fn publish(&self, name: &str) -> String {
        self.source(name, &[]);
        self.pack(name, &self.origin.url, &[])
    }

    fn probe(&self, words: &str) -> Ran {
        self.open(&self.link, &words.split(' ').collect::<Vec<_>>()).run()
    }

    fn apps(&self, verb: &str, more: &[&str]) -> Ran {
        self.picodesk([&["apps", verb, &self.link], more].concat()).run()
    }

    fn shell(&self, script: &str) -> String {
        Command::new("sh").args(["-ec", script]).current_dir(self.path("")).run().text()
    }

    /// What the storage folder takes on the disk, in MiB.
    fn disk_use(&self) -> u64 {
        self.shell("du -sm home/storage | cut -f1").parse().unwrap()
    }
}

#[test]
fn data_and_the_terminal_work_under_kvm() {
    pico_e2e::sandbox::repeat_under_kvm(&["keeping::unsynced", "terminal::a_screenshot"], &[]);
}
