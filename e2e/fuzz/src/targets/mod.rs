//! The list of targets. Each is a file with `seeds` and `run`, as [`Target`] describes them.

mod accessibility_tree;
mod app_list;
mod boot_block;
mod capsule;
mod control_messages;
mod data_tree;
mod delta;
mod dns_reply;
mod framing;
mod head;
mod journal;
mod kernel_calls;
mod kernel_requests;
mod key_file;
mod known_app;
mod link;
mod listing;
mod manifest;
mod mounts;
mod packet;
mod paths;
mod proof;
mod recipe;
mod service_messages;
mod terminal;
mod text_file;
mod transport;
mod txt_record;

use crate::Target;

macro_rules! targets {
    ($($name:ident: $rounds:literal,)*) => {
        pub const ALL: &[Target] =
            &[$(Target { name: stringify!($name), seeds: $name::seeds, run: $name::run, rounds: $rounds }),*];
    };
}

// With each, the rounds of its seeded test: enough for a few tenths of a second.
targets! {
    accessibility_tree: 30_000,
    app_list: 2_000,
    boot_block: 2_000,
    capsule: 3_000,
    control_messages: 50_000,
    data_tree: 1_000,
    delta: 500,
    dns_reply: 20_000,
    framing: 50_000,
    head: 50_000,
    journal: 2_000,
    kernel_calls: 150,
    kernel_requests: 150,
    key_file: 3_000,
    known_app: 2_000,
    link: 50_000,
    listing: 50_000,
    manifest: 50_000,
    mounts: 50_000,
    packet: 50_000,
    paths: 30_000,
    proof: 3_000,
    recipe: 50_000,
    service_messages: 50_000,
    terminal: 30_000,
    text_file: 2_000,
    transport: 10_000,
    txt_record: 30_000,
}

pub fn named(name: &str) -> &'static Target {
    ALL.iter().find(|target| target.name == name).unwrap()
}
