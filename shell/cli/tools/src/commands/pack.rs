//! `pack`

use super::publishing::{LiveSite, confirm, discard_drafts_on_signal, load_key};
use super::{Manner, debian, record};
use crate::console::{self, Meter};
use anyhow::{Context, Result};
use pico_cli::arguments::Pack;
use pico_names::Link;
use pico_packaging::{AppFile, Image, Locking, PublisherKey, Release, RootFile, Site, Source, Terms};
use pico_profile::config::Setup;
use pico_profile::programs::Program;
use pico_profile::{files, text};
use serde_json::json;
use std::path::Path;

/// The file of egui's base program, which is installed beside this program.
const EGUI_BASE: &str = "picodesk-egui.wasm";

pub fn run(setup: &Setup, manner: Manner, pack: &Pack, folder: &Path) -> Result<u8> {
    pico_packaging::check_folder_name(folder)
        .with_context(|| format!("can't pack into {}", folder.display()))?;
    let key = load_key(pack.key.as_deref())?;
    let mut source = load_source(pack)?;
    let name = source.name.clone();
    discard_drafts_on_signal()?;
    let mut site = Site::open(folder)?;
    let terms = settle_terms(setup, manner, pack, &source, &mut site, &key)?;

    debian::add_packages(setup, &mut source, Locking::Keep)?;
    let progress = Meter::spin(format!("Compiling {name}"));
    let mut image = Image::compile(source, pack.fast)?;
    drop(progress);
    if let Some(host) = terms.hosts.first().filter(|_| pack.record_startup) {
        let link = Link::new(host.clone(), name.clone(), None);
        record::record(setup, &site, &mut image, &link, &pack.arguments)?;
    }
    let progress = Meter::spin(format!("Compressing {name}"));
    let toolkit = if pack.fast { None } else { toolkit_base(&image.source.wasm)? };
    let release = Release {
        key: &key,
        hosts: &terms.hosts,
        origin: terms.origin,
        keep: pack.keep,
        channel: pack.channel.clone(),
        install_url: pack.install_url.clone(),
        toolkit: toolkit.as_deref(),
    };
    let packed = site.add(&image, &release)?;
    drop(progress);

    if !packed.has_page {
        let page = folder.join(format!("{name}.html"));
        note(&format!(
            "{} is not a page that Picodesk wrote, so it was kept\nIt can link to the app with the second link.",
            page.display()
        ));
    }
    note(&format!(
        "packed release {} of {name}; the first link needs the DNS record, and the second doesn't",
        packed.release
    ));
    let channel = pack.channel.as_str();
    if !pack.channel.is_stable() {
        note(&format!("only users who have run `picodesk apps channel LINK {channel}` get it"));
    }
    let link = packed.link.to_string();
    let keyed_link = packed.keyed_link.to_string();
    manner.show(
        &json!({ "name": name.as_str(), "release": packed.release, "channel": channel, "link": link, "keyed_link": keyed_link }),
        &format!("{link}\n{keyed_link}"),
    )
}

/// `pack --list`
pub fn list(setup: impl FnOnce() -> Result<Setup>, manner: Manner, pack: &Pack) -> Result<u8> {
    let mut source = load_source(pack)?;
    if source.linux.is_some() {
        debian::add_packages(&setup()?, &mut source, Locking::ReadOnly)?;
    }
    let files: Vec<RootFile<'_>> = match source.files.root() {
        Some(root) => root.files().collect(),
        None => source.files.entries.iter().map(listed).collect(),
    };
    let module = source.module.file_name().unwrap_or_default().to_string_lossy();
    let icon_size = source.icon.as_ref().map(Vec::len);
    if manner.json {
        let files = files
            .iter()
            .map(|file| json!({ "path": file.path, "size": file.size, "on_demand": file.is_on_demand }));
        let left_out = source.files.left_out.iter();
        let left_out = left_out.map(|entry| json!({ "path": entry.path, "reason": entry.reason.words() }));
        let listing = json!({
            "module": source.linux.is_none().then(|| json!({ "path": module, "size": source.wasm.len() })),
            "icon": icon_size.map(|size| json!({ "size": size })),
            "files": files.collect::<Vec<_>>(),
            "left_out": left_out.collect::<Vec<_>>(),
        });
        return manner.show(&listing, "");
    }
    let print = |size: u64, name: &str| {
        console::print(format_args!("{size:>10}  {}", text::one_line(name, usize::MAX)))
    };
    if source.linux.is_none() {
        print(source.wasm.len() as u64, &format!("{module} (the module)"))?;
    }
    if let Some(size) = icon_size {
        print(size as u64, "(the icon)")?;
    }
    for file in files {
        print(file.size, file.path)?;
    }
    Ok(0)
}

fn listed(file: &AppFile) -> RootFile<'_> {
    RootFile { path: &file.path, size: file.size, is_on_demand: file.is_on_demand }
}

/// Reads and checks what is to be packed, and says what is left out of it.
fn load_source(pack: &Pack) -> Result<Source> {
    let progress = Meter::spin(format!("Checking {}", pack.source.display()));
    let source = Source::load_for_site(&pack.source, pack.name.clone(), pack.out.as_deref())?;
    drop(progress);
    if source.linux.is_none() {
        pico_packaging::check_module(&source.wasm)
            .with_context(|| format!("can't use {}", source.module.display()))?;
    }
    if source.icon.is_some() && source.small_icon.is_none() {
        note("the icon is damaged, or has a side of over 4,096 pixels, so the app's tab will have none");
    }
    for message in source.files.left_out_notes() {
        note(&message);
    }
    Ok(source)
}

/// Finds the last release, and has the user confirm whatever departs from it. This comes before the slow work.
fn settle_terms(
    setup: &Setup,
    manner: Manner,
    pack: &Pack,
    source: &Source,
    site: &mut Site,
    key: &PublisherKey,
) -> Result<Terms> {
    let mut last = site.last_release(&source.name, key)?;
    let mut doubts = Vec::new();
    if let Some(origin) = &pack.previous {
        let live = LiveSite {
            origin,
            app: &source.name,
            channel: Some(&pack.channel),
            keep: pack.keep,
            also: &pack.also,
        };
        doubts = live.copy_into(setup, site, key)?;
        last = site.last_release(&source.name, key)?;
    }
    let hosts = if pack.host.is_empty() { &source.hosts } else { &pack.host };
    let origin = pack.origin.as_ref().or(source.origin.as_ref());
    let terms = Terms::settle(hosts, origin.cloned(), last.as_ref());
    // After a wrong URL, the lack of a host to carry over is only a symptom.
    doubts.extend(terms.iter().flat_map(|terms| terms.changes.clone()));
    confirm(manner, &doubts)?;
    let terms = terms?;
    if terms.origin_is_guessed {
        note(
            "the site doesn't say what origin the last release had; if it had one, pack again with --origin",
        );
    }
    Ok(terms)
}

/// The base program of the toolkit that a module is built on, if it has one and Picodesk was installed with that.
fn toolkit_base(wasm: &[u8]) -> Result<Option<Vec<u8>>> {
    if !pico_packaging::uses_egui(wasm) {
        return Ok(None);
    }
    let path = Program::Tools.path()?.with_file_name(EGUI_BASE);
    let base =
        files::if_present(std::fs::read(&path)).with_context(|| format!("can't read {}", path.display()))?;
    if base.is_none() {
        note(&format!(
            "{EGUI_BASE} is not installed, so this app shares no code with other egui apps\nPicodesk's .deb and tarball have it."
        ));
    }
    Ok(base)
}

fn note(message: &str) {
    console::say("note", message);
}
