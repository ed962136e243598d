//! `publish`

use super::Manner;
use super::publishing::{confirm, discard_drafts_on_signal};
use crate::console::{self, Meter};
use anyhow::{Context, Result};
use pico_packaging::Publication;
use serde_json::json;
use std::path::Path;

pub fn run(manner: Manner, site: &Path, destination: &str) -> Result<u8> {
    let failure = || format!("can't publish to {destination}");
    discard_drafts_on_signal()?;
    let progress = Meter::spin(format!("Comparing with {destination}"));
    let publication = Publication::prepare(site, destination).with_context(failure)?;
    drop(progress);
    confirm(manner, &publication.doubts)?;
    let progress = Meter::spin(format!("Uploading to {destination}"));
    let published = publication.upload().with_context(failure)?;
    drop(progress);
    for page in &published.own_pages {
        console::say(
            "note",
            &format!("the published {page} is not a page that Picodesk wrote, so it was kept"),
        );
    }
    let uploaded = published.uploaded;
    manner.show(&json!({ "uploaded": uploaded }), &format!("Files uploaded: {uploaded}"))
}
