//! The services that run in jails, and the two helpers that change files. Each process has one role.

use pico_profile::helpers::{self, Helper};
use pico_shell_services::terminal;
use std::process::ExitCode;

fn main() -> ExitCode {
    match Helper::of_this_process() {
        Some(role @ Helper::Cache) => role.run(|| Ok(pico_cache::cache_main()?)),
        Some(role @ Helper::Storage) => role.run(|| Ok(pico_storage::storage_main()?)),
        Some(role @ Helper::Uplink) => role.run(pico_uplink::uplink_main),
        Some(role @ Helper::Nat) => role.run(pico_uplink::nat_main),
        Some(role @ Helper::Resolver) => role.run(pico_resolver::resolver_main),
        Some(role @ Helper::Snapshots) => role.run(|| Ok(pico_capsules::snapshots_main()?)),
        Some(role @ Helper::Zstd) => role.run(|| Ok(pico_capsules::zstd_main()?)),
        Some(role @ Helper::Changes) => role.run(pico_data::changes_main),
        Some(role @ Helper::Janitor) => role.run(|| {
            pico_profile::logging::start();
            if std::env::args_os().nth(2).is_some_and(|argument| argument == terminal::JANITOR_ARGUMENT) {
                return Ok(terminal::janitor_main()?);
            }
            Ok(pico_profile::drafts::janitor_main()?)
        }),
        _ => helpers::refuse_role(),
    }
}
