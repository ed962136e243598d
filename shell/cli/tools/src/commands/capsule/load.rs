//! `capsule load`. The capsule is checked, and then stored whole beside what the app has, before anything changes.

use super::Output;
use crate::commands::Manner;
use crate::console;
use anyhow::{Context, Result, anyhow, ensure};
use bytesize::ByteSize;
use pico_abi::boot;
use pico_capsules::{About, Chain, Codec, Error, Keys, Part, Secret, Writer};
use pico_control::cache::{Command, Image};
use pico_control::storage::staging_id;
use pico_data::{Deputy, PortLink, Session};
use pico_fs::data::{Fault, Restoration};
use pico_identity::App;
use pico_kernel::{Limits, Verified};
use pico_messages::changes::Capsule;
use pico_messages::requests::{AskCache, IsRunning, Upgrade};
use pico_names::Link;
use pico_profile::config::Setup;
use pico_profile::snapshots::Slot;
use pico_profile::unchanged;
use pico_services::snapshots::FIRST;
use pico_services::storage::{END, MAX_BLOCK, OVERHEAD};
use serde_json::json;
use std::fs::File;
use std::io;
use std::path::Path;

pub fn run(setup: &Setup, manner: Manner, path: &Path, passphrase_file: Option<&Path>) -> Result<u8> {
    Chain::recognise(path).map_err(|error| unchanged(error.into()))?;
    let passphrase = console::passphrase(passphrase_file, false)?;
    let codec = pico_data::jailed_codec().map_err(unchanged)?;
    let capsule = open(setup, path, &passphrase, &codec).map_err(unchanged)?;
    let About { link, saved_at, keys, .. } = capsule.about().clone();
    let (link, keys): (Link, _) = (link.parse()?, keys.ok_or(Error::Foreign)?);
    let (name, boot) = (link.name(), capsule.read(Part::Boot, boot::MAX_SIZE)?);
    let app = find(setup, &link, &boot).map_err(unchanged)?;

    let mut is_live = capsule.parts().any(|(part, _)| part == Part::Segment(FIRST));
    if is_live && let Err(error) = fetch_release(setup, &app) {
        console::say("note", &format!("the release that {name} was running can't be fetched: {error:#}"));
        console::confirm("Load its data alone, without its live state?", manner.yes)?;
        is_live = false;
    }
    let when = jiff::Timestamp::from_second(saved_at).unwrap_or_default().strftime("%F %T UTC").to_string();
    // The connection saves starting another core for the next request.
    let core = pico_client::connect(setup, IsRunning(app.id().0))?;
    let (is_running, _) = core.next()?;
    let has_state =
        is_running || setup.profile.snapshots().slots(app.id()).iter().any(|slot| !slot.is_start());
    if has_state || setup.profile.known_apps().has_data(app.id()) {
        console::confirm(
            &format!("Replace all that {name} has here with the capsule of {when}?"),
            manner.yes,
        )?;
    }

    let Deputy { store, session, .. } =
        Deputy::for_capsule(setup, &app, Capsule { keys, has_snapshot: is_live }).map_err(unchanged)?;
    let staged = if is_live { stage_snapshot(setup, &app, &capsule, &keys, &codec) } else { Ok(()) };
    let staged = staged.and_then(|()| stage_data(setup, &capsule, store, &session));
    if let Err(error) = staged {
        session.close();
        return Err(unchanged(error));
    }
    session.commit().map_err(|error| {
        if !session.has_core_stopped() {
            return error;
        }
        anyhow!(
            "{error:#}\n{name} has either all that it had, or all of the capsule. Load it again to be sure."
        )
    })?;

    let (link, next) =
        (app.link().to_string(), if is_live { "It goes on where it was" } else { "It has its data" });
    manner.show(
        &json!({ "name": name, "link": link, "live": is_live, "saved_at": saved_at }),
        &format!("Loaded {name} as it was at {when}. {next} when you open {link}"),
    )
}

fn fetch_release(setup: &Setup, release: &App) -> Result<()> {
    // Under an id of its own, so that it doesn't take the place of the release that is kept.
    let image = Image { app: [0; 32], ..Image::of(release) };
    console::ask(setup, AskCache(Command::Complete { image, keep: false })).map(drop)
}

/// Fills the empty file that the app's staging id has been given.
fn stage_snapshot(setup: &Setup, app: &App, capsule: &Chain, keys: &Keys, codec: &Codec) -> Result<()> {
    let snapshots = setup.profile.snapshots();
    let path = snapshots.path(staging_id(app.id()), Slot::Loaded);
    let file =
        File::options().write(true).open(&path).with_context(|| format!("can't write {}", path.display()))?;
    let folder = snapshots.folder();
    let mut writer = Writer::new(Output { file: &file, path: &folder }, Secret::AppKey(&keys.app), codec)?;
    capsule.parts().try_for_each(|(part, _)| writer.copy(part, capsule))?;
    let output = writer.finish(About { keys: None, ..capsule.about().clone() })?;
    Ok(output.file.sync_data().map_err(|error| output.name_path(&error))?)
}

fn stage_data(setup: &Setup, capsule: &Chain, store: Box<PortLink>, session: &Session<'_>) -> Result<()> {
    let failed = |fault: Fault| session.explain(&fault);
    let mut restoration = Restoration::begin(store).map_err(failed)?;
    ensure!(
        stored_size(capsule) <= restoration.room(),
        "its data takes {} beside what the app has now, and the disk that holds {} has room for {}",
        ByteSize(stored_size(capsule)),
        setup.profile.storage().display(),
        ByteSize(restoration.room())
    );
    capsule.each_block(|number, block| restoration.put(number, block).map_err(failed))?;
    restoration.finish(capsule.about().anchor.unwrap_or_default()).map_err(failed)
}

/// What the store charges for a capsule's data.
fn stored_size(capsule: &Chain) -> u64 {
    let (blocks, bytes) = capsule.data_size();
    bytes + blocks * OVERHEAD
}

/// Reads all of it once.
fn open(setup: &Setup, path: &Path, passphrase: &str, codec: &Codec) -> Result<Chain> {
    let capsule = Chain::open(path, Secret::Passphrase(passphrase), codec)?;
    capsule.authenticate()?;
    let quota = setup.settings.quota;
    ensure!(
        stored_size(&capsule) <= quota,
        "its data takes {}, past the limit of {}, which is `quota` under [storage] in the config",
        ByteSize(stored_size(&capsule)),
        ByteSize(quota)
    );
    let (memory, most) = (capsule.parts().map(|(_, length)| length).sum::<u64>(), Limits::default().memory);
    ensure!(
        memory <= most,
        "it needs {} of memory, and an app may have {} here",
        ByteSize(memory),
        ByteSize(most)
    );
    capsule.parts().try_for_each(|(part, _)| capsule.copy(part, &mut io::sink()))?;
    capsule.each_block(|number, block| {
        (number < END && block.len() <= MAX_BLOCK).then_some(()).ok_or(Error::Damaged)
    })?;
    Ok(capsule)
}

/// The capsule's release of the app that has its name, by this profile's own check. A capsule can't vouch for a name.
fn find(setup: &Setup, link: &Link, boot: &[u8]) -> Result<App> {
    let known = setup.profile.known_apps();
    Verified::verify(boot.into()).context("its boot block can't be used")?;
    if known.get(link)?.is_none() {
        console::ask(setup, Upgrade { link: link.app_link(), keep: false, trust: false })?;
    }
    let app = known.get(link)?.context("the app was removed meanwhile")?;
    app.with_boot(boot).with_context(|| {
        format!("it is another publisher's app than the {} that this profile knows", app.name())
    })
}
