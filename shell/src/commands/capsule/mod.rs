//! `capsule save` and `load`

mod load;
mod save;

use super::Manner;
use crate::cli::Capsule;
use crate::config::Setup;
use anyhow::{Context, Result};
use std::path::Path;

pub fn run(setup: &Setup, manner: Manner, command: Capsule, passphrase_file: Option<&Path>) -> Result<u8> {
    match command {
        Capsule::Save { link, file, base } => {
            save::run(setup, manner, &link, (&file, base.as_deref()), passphrase_file)
                .with_context(|| format!("can't save a capsule of {}", link.name()))
        }
        Capsule::Load { file } => load::run(setup, manner, &file, passphrase_file)
            .with_context(|| format!("can't load {}", file.display())),
    }
}
