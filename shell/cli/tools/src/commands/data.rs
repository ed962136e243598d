//! `apps export`, `import` and `recover`

use super::Manner;
use crate::console;
use crate::copy::Copier;
use anyhow::{Context, Result, anyhow, bail, ensure};
use pico_abi::{Anchor, AppId};
use pico_capsules::{Chain, Secret};
use pico_client::Connection;
use pico_data::{Deputy, Session, owner};
use pico_files::SharedFolders;
use pico_fs::DataVolume;
use pico_fs::data::{Fault, Format, Link as _, Recovery};
use pico_image::{Manifest, Role};
use pico_messages::requests::{Pause, Paused, Upgrade};
use pico_names::Link;
use pico_profile::config::Setup;
use pico_profile::drafts::{self, DraftName};
use pico_profile::unchanged;
use pico_services::files::{Errno, unescape};
use pico_services::session::BadData;
use serde_json::json;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::SystemTime;

/// How many of the files that could not be copied are named.
const MAX_NAMED: usize = 20;

pub fn export(setup: &Setup, manner: Manner, link: &Link, folder: &Path) -> Result<u8> {
    let files =
        copy_out(setup, link, folder).with_context(|| format!("can't export the data of {}", link.name()))?;
    manner.show(
        &json!({ "name": link.name(), "files": files }),
        &format!("Copied {files} files to {}", folder.display()),
    )
}

/// The files go in a draft, and reach `folder` only once all that can be copied is there.
fn copy_out(setup: &Setup, link: &Link, folder: &Path) -> Result<u64> {
    let exists = match fs::read_dir(folder).map(|mut entries| entries.next()) {
        Ok(None) => true,
        Ok(Some(_)) => {
            bail!("{} is not empty\nName a new folder, so that nothing is overwritten.", folder.display())
        }
        Err(error) if error.kind() == ErrorKind::NotFound => false,
        Err(error) => {
            return Err(error).with_context(|| format!("can't open the folder {}", folder.display()));
        }
    };
    let Exported { mut data, session, is_salvage, pause } = mount_for_export(setup, link)?;
    let unwritable = || format!("can't write {}", folder.display());
    // A folder that exists is filled and not replaced, since it may be a mount point or someone's working folder.
    let draft =
        make_draft_in(if exists { folder } else { drafts::folder_of(folder) }).with_context(unwritable)?;

    // No honest tree holds more than its blocks do. The store's word is doubled, and is no proof of anything.
    let budget =
        data.medium.stored_bytes().max(setup.settings.quota).saturating_mul(2).saturating_add(1 << 20);
    let mut destination = share(SharedFolders::default(), draft.path(), true)?;
    let format = data.medium.format();
    let Copier { files, failures, .. } = Copier::run(&mut data, &mut destination, format, budget);
    drop(pause);
    ensure!(!lacks_room(&failures), "the disk that holds {} is full\nNothing was copied.", folder.display());
    ensure!(
        failures.is_empty() || !session.has_core_stopped(),
        "{}\nNothing was copied.",
        pico_client::STOPPED
    );
    keep_draft(draft.path(), folder, exists).with_context(unwritable)?;

    let cause = data.medium.fault().map(|fault| format!("\n{}", session.explain(fault))).unwrap_or_default();
    ensure!(failures.is_empty(), "{files} files were copied, but not these:{}{cause}", list(&failures));
    ensure!(!is_salvage, "{files} files were copied, from a state that is damaged and not the app's latest");
    Ok(files)
}

struct Exported<'a> {
    data: DataVolume,
    session: Session<'a>,
    /// The store lacks the app's latest state, and the one that it has is too damaged for `apps recover`.
    is_salvage: bool,
    /// An app that has its data open stands still until this is dropped.
    pause: Option<Connection<Pause>>,
}

fn mount_for_export<'a>(setup: &'a Setup, link: &'a Link) -> Result<Exported<'a>> {
    let Deputy { mut store, key, session } = Deputy::of(setup, &owner(setup, link)?)?;
    if store.anchor(None) == Err(pico_abi::Error::Busy)
        && let Some((pause, anchor)) = pause_holder(setup, session.app, &key)?
    {
        let data = DataVolume::mount_at(store, &key, anchor, now).map_err(|fault| session.explain(&fault))?;
        return Ok(Exported { data, session, is_salvage: false, pause: Some(pause) });
    }
    let stale = match DataVolume::mount(store, &key, now) {
        Ok(data) => return Ok(Exported { data, session, is_salvage: false, pause: None }),
        Err(fault @ Fault::Bad(BadData::Stale, _)) => fault,
        Err(fault) => return Err(session.explain(&fault)),
    };
    session.close();
    let Deputy { store, key, session } = Deputy::of(setup, &owner(setup, link)?)?;
    let salvaged = Recovery::find(store, &key)
        .and_then(|recovery| recovery.filter(|recovery| !recovery.is_whole).ok_or(stale))
        .and_then(|recovery| recovery.salvage(&key, now));
    let data = salvaged.map_err(|fault| session.explain(&fault))?;
    Ok(Exported { data, session, is_salvage: true, pause: None })
}

/// Has the instance that holds the app's data commit it and stand still. Returns the anchor of what it has committed.
fn pause_holder(setup: &Setup, app: AppId, key: &[u8; 32]) -> Result<Option<(Connection<Pause>, Anchor)>> {
    let pause = pico_client::connect(setup, Pause(app.0))?;
    let (Paused::Captured, [Some(file), _]) = pause.next()? else { return Ok(None) };
    let codec = pico_data::jailed_codec()?;
    let snapshot =
        Chain::single(file.into(), Secret::AppKey(key), &codec).context("can't read its snapshot")?;
    Ok(snapshot.about().anchor.map(|anchor| (pause, anchor)))
}

fn make_draft_in(parent: &Path) -> io::Result<DraftName> {
    fs::create_dir_all(parent)?;
    let draft = DraftName::new_in(parent)?;
    fs::create_dir(draft.path())?;
    Ok(draft)
}

fn keep_draft(draft: &Path, folder: &Path, exists: bool) -> io::Result<()> {
    rustix::fs::syncfs(fs::File::open(draft)?)?;
    if exists {
        for entry in fs::read_dir(draft)? {
            let entry = entry?;
            fs::rename(entry.path(), folder.join(entry.file_name()))?;
        }
    } else {
        fs::rename(draft, folder)?;
    }
    drafts::sync_folder(drafts::folder_of(draft))
}

pub fn import(setup: &Setup, manner: Manner, link: &Link, folder: &Path) -> Result<u8> {
    let copy = || {
        let mut source =
            share(SharedFolders::without(pico_shell_services::files::private_paths(setup)), folder, false)?;
        if setup.profile.known_apps().get(link)?.is_none() {
            console::ask(setup, Upgrade { link: link.app_link(), keep: false, trust: false })?;
        }
        let app = owner(setup, link)?;
        let format = newest_format(app.block().manifest);
        if format == Format::Wasi {
            check_names(folder)?;
        }
        let Deputy { store, key, session } = Deputy::of(setup, &app)?;
        let data = DataVolume::mount(store, &key, now).map_err(|fault| session.explain(&fault))?;
        let copied = copy_in(setup, manner, &mut source, data, format, &session);
        session.close();
        copied
    };
    let files = copy().with_context(|| format!("can't import into the data of {}", link.name()))?;
    manner.show(
        &json!({ "name": link.name(), "files": files }),
        &format!("Copied {files} files into {}", link.name()),
    )
}

/// The newest format that an app's runtime is sure to read. A Wasm app may have been packed before there were two.
fn newest_format(manifest: &[u8]) -> Format {
    let is_linux = |manifest: Manifest| !manifest.parts.iter().any(|part| matches!(part.role, Role::Code(_)));
    if Manifest::parse(manifest).is_ok_and(is_linux) { Format::Linux } else { Format::Wasi }
}

fn copy_in(
    setup: &Setup,
    manner: Manner,
    source: &mut SharedFolders,
    mut data: DataVolume,
    format: Format,
    session: &Session<'_>,
) -> Result<u64> {
    let failed = |fault: &Fault| unchanged(session.explain(fault));
    let checkpoint = data.medium.checkpoint().map_err(|fault| failed(&fault))?;
    pico_data::begin_import(setup.profile.folder(), session.app, checkpoint).map_err(unchanged)?;
    let Copier { files, replaced, failures, .. } = Copier::run(source, &mut data, format, u64::MAX);
    if let Some(fault) = data.medium.fault() {
        return Err(failed(fault));
    }
    if lacks_room(&failures) {
        return Err(failed(&Fault::Full));
    }
    ensure!(failures.is_empty(), "these can't be copied, so nothing was changed:{}", list(&failures));
    if replaced > 0 {
        console::confirm(&format!("Replace {replaced} of the app's files?"), manner.yes)?;
    }
    match data.medium.save() {
        Ok(()) => Ok(files),
        Err(Fault::Full) => Err(failed(&Fault::Full)),
        // This may have come just before the commit, or just after it.
        Err(fault) => {
            Err(anyhow!("{}\nThe app has either all of the files, or none.", session.explain(&fault)))
        }
    }
}

pub fn recover(setup: &Setup, manner: Manner, link: &Link) -> Result<u8> {
    let name = link.name();
    let Deputy { store, key, session } = Deputy::of(setup, &owner(setup, link)?)?;
    let failed = |fault: Fault| session.explain(&fault).context(format!("can't recover the data of {name}"));
    let Some(recovery) = Recovery::find(store, &key).map_err(failed)? else {
        let words =
            format!("The store has the latest state that {name} saved, so there is no other to accept.");
        return manner.show(&json!({ "name": name, "recovered": false }), &words);
    };
    if !recovery.is_whole {
        return Err(failed(Fault::DAMAGED));
    }
    let saved_at = jiff::Timestamp::from_nanosecond(recovery.saved_at.into())?;
    let state = format!("the data that {name} saved at {}", saved_at.strftime("%F %T UTC"));
    console::confirm(&format!("Go back to {state}, giving up any later change?"), manner.yes)?;
    recovery.accept().map_err(failed)?;
    manner.show(
        &json!({ "name": name, "recovered": true, "saved_at": saved_at.to_string() }),
        &format!("Accepted {state}."),
    )
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as u64)
}

fn lacks_room(failures: &[(String, Errno)]) -> bool {
    failures.iter().any(|(_, errno)| matches!(*errno, Errno::NOSPC | Errno::DQUOT))
}

fn share(mut shared: SharedFolders, folder: &Path, writable: bool) -> Result<SharedFolders> {
    shared
        .share(folder, "", writable)
        .with_context(|| format!("can't open the folder {}", folder.display()))?;
    Ok(shared)
}

/// A Wasm app's `/data` holds only names in UTF-8.
fn check_names(folder: &Path) -> Result<()> {
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            ensure!(
                entry.file_name().to_str().is_some(),
                "the name of {} is not UTF-8\nRename it.",
                entry.path().display()
            );
            folders.extend(entry.file_type()?.is_dir().then(|| entry.path()));
        }
    }
    Ok(())
}

fn list(failures: &[(String, Errno)]) -> String {
    let line = |(path, errno): &(String, Errno)| {
        let why = match *errno {
            Errno::IO => "it can't be read whole".into(),
            Errno::ACCES => "permission is denied".into(),
            Errno::EXIST | Errno::ISDIR => "a file and a folder would have the same name".into(),
            Errno::PERM => "it is a symbolic link to an absolute path".into(),
            Errno::NOTSUP => "it is neither a file, a folder nor a symbolic link".into(),
            Errno::LOOP => format!("it lies more than {} folders deep", crate::copy::MAX_DEPTH),
            Errno(number) => format!("WASI error {number}"),
        };
        let path: Vec<u8> = unescape(path).collect();
        format!("\n{}: {why}", pico_profile::text::one_line(&String::from_utf8_lossy(&path), 200))
    };
    let more = failures.len().checked_sub(MAX_NAMED + 1).map(|more| format!("\nand {} more", more + 1));
    failures.iter().take(MAX_NAMED).map(line).chain(more).collect()
}
