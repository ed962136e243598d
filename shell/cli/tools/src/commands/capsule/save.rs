//! `capsule save`

use super::Output;
use crate::commands::Manner;
use crate::console;
use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use pico_abi::{Anchor, boot};
use pico_capsules::{About, Chain, Codec, Part, Secret, Writer};
use pico_client::Connection;
use pico_data::Deputy;
use pico_fs::data::{Data, Link as _};
use pico_identity::App;
use pico_messages::requests::{ExportKeys, Pause, Paused};
use pico_names::Link;
use pico_profile::config::Setup;
use pico_profile::drafts::DraftFile;
use pico_profile::snapshots::Slot;
use pico_profile::tabs;
use serde_json::json;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

pub fn run(
    setup: &Setup,
    manner: Manner,
    link: &Link,
    (out, base_path): (&Path, Option<&Path>),
    passphrase_file: Option<&Path>,
) -> Result<u8> {
    let unusable = |path: &Path| format!("can't use {} as the base", path.display());
    base_path.map(|path| Chain::recognise(path).with_context(|| unusable(path))).transpose()?;
    let passphrase = console::passphrase(passphrase_file, base_path.is_none())?;
    let codec = pico_data::jailed_codec()?;
    let open_base = |path: &Path| {
        let chain = Chain::open(path, Secret::Passphrase(&passphrase), &codec);
        chain.and_then(|chain| chain.authenticate().map(|()| chain)).with_context(|| unusable(path))
    };
    let base = base_path.map(open_base).transpose()?;
    if let Ok(existing) = fs::canonicalize(out) {
        let mut needed = base.iter().flat_map(|base| &base.bases).map(Path::new).chain(base_path);
        ensure!(
            needed.all(|path| fs::canonicalize(path).is_ok_and(|path| path != existing)),
            "{} is a base of the new capsule, which needs it\nName another file.",
            out.display()
        );
        ensure!(existing.is_file(), "{} is not a file", out.display());
        console::confirm(&format!("Replace {}?", out.display()), manner.yes)?;
    }
    let unwritable = || format!("can't write {}", out.display());
    let draft = DraftFile::new(out).with_context(unwritable)?;
    let output = Output { file: &draft.file, path: out };
    let mut writer = match &base {
        Some(base) => Writer::after(output, base),
        None => Writer::new(output, Secret::Passphrase(&passphrase), &codec),
    }?;
    let (about, is_live) = fill(setup, link, &mut writer, base.as_ref(), &codec)?;
    writer.finish(about)?;
    let size = draft.file.metadata().with_context(unwritable)?.len();
    draft.keep().with_context(unwritable)?;
    let what = if is_live { "as it stands, with its data" } else { "with its data alone" };
    manner.show(
        &json!({ "name": link.name(), "file": out.to_string_lossy(), "bytes": size, "live": is_live }),
        &format!("Saved {} {what}, in {} ({}).", link.name(), out.display(), ByteSize(size)),
    )
}

/// Also returns whether there is a snapshot in it.
fn fill(
    setup: &Setup,
    link: &Link,
    writer: &mut Writer<'_, impl Write>,
    base: Option<&Chain>,
    codec: &Codec,
) -> Result<(About, bool)> {
    let app = pico_data::owner(setup, link)?;
    if let Some(base) = base {
        let is_same_app = app.with_boot(&base.read(Part::Boot, boot::MAX_SIZE)?).is_some();
        ensure!(is_same_app, "the base is a capsule of another app");
    }
    let deputy = Deputy::of(setup, &app)?;
    let LiveState { pause, snapshot, is_paused, mut lacks } = live_state(setup, &app)?;
    let snapshot = snapshot.map(|file| Chain::single(file, Secret::AppKey(&deputy.key), codec));
    let mut snapshot = snapshot.transpose().context("can't read its snapshot")?;
    // A snapshot keeps its release, which may be older than the app's.
    let boot = match &snapshot {
        Some(snapshot) => snapshot.read(Part::Boot, boot::MAX_SIZE).context("can't read its snapshot")?,
        None => app.boot().into(),
    };
    ensure!(app.with_boot(&boot).is_some(), "its snapshot is of another app");
    let keys = pico_client::ask(setup, ExportKeys(boot.clone()))?;
    let needed = snapshot.as_ref().and_then(|snapshot| snapshot.about().anchor);
    let anchor = copy_data(deputy, needed.filter(|_| is_paused), writer)?;
    drop(pause);
    if snapshot.take_if(|_| needed.is_some_and(|needed| needed != anchor)).is_some() {
        lacks = Some("its data has changed since it was suspended".into());
    }
    lacks.inspect(|why| {
        console::say("note", &format!("the live state of {} is left out: {why}", link.name()))
    });
    match &snapshot {
        Some(snapshot) => snapshot.parts().try_for_each(|(part, _)| writer.copy(part, snapshot)),
        None => writer.add(Part::Boot, &boot[..]),
    }?;
    let saved_at = jiff::Timestamp::now().as_second();
    Ok((
        About { link: app.link().to_string(), saved_at, anchor: Some(anchor), keys: Some(keys) },
        snapshot.is_some(),
    ))
}

/// What an app has beside its data.
struct LiveState {
    /// A running app stands still until this is dropped.
    pause: Connection<Pause>,
    snapshot: Option<File>,
    is_paused: bool,
    /// Why a running app gave no snapshot.
    lacks: Option<String>,
}

fn live_state(setup: &Setup, app: &App) -> Result<LiveState> {
    let pause = pico_client::connect(setup, Pause(app.id().0))?;
    let (paused, [file, _]) = pause.next()?;
    let mut state = LiveState { pause, snapshot: None, is_paused: false, lacks: None };
    match paused {
        Paused::Captured => {
            state.snapshot = Some(file.ok_or_else(|| state.pause.missing_descriptors())?.into());
            state.is_paused = true;
        }
        Paused::NotCaptured(cause) => state.lacks = Some(cause),
        Paused::NotRunning => state.snapshot = newest_snapshot(setup, app)?,
    }
    Ok(state)
}

/// What the user has closed is no part of an app's live state, and nor is its start-up.
fn newest_snapshot(setup: &Setup, app: &App) -> Result<Option<File>> {
    let closed = tabs::closed_tabs(setup.profile.folder());
    let snapshots = setup.profile.snapshots();
    let newest = snapshots.slots(app.id()).into_iter().find(|slot| match slot {
        Slot::Tab(number) => !closed.contains(number),
        Slot::Loaded => true,
        Slot::Start { .. } => false,
    });
    newest.map_or(Ok(None), |slot| snapshots.open(app.id(), slot))
}

/// `held` is the anchor's value, if the paused app has it.
fn copy_data(
    deputy: Deputy<'_>,
    held: Option<Anchor>,
    writer: &mut Writer<'_, impl Write>,
) -> Result<Anchor> {
    let Deputy { mut store, key, session } = deputy;
    let anchor =
        held.map_or_else(|| store.anchor(None), Ok).map_err(|error| session.explain(&error.into()))?;
    let mut written = Ok(());
    let mut add = |number: u64, block: &[u8]| {
        written = writer.add_block(number, block);
        written.is_ok()
    };
    Data::each_block(store, &key, anchor, &mut add).map_err(|fault| session.explain(&fault))?;
    // The anchor is free again before the app goes on.
    session.close();
    Ok(written.map(|()| anchor)?)
}
