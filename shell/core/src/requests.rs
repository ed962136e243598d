//! What the core does for each request.

use crate::client::{Client, Peer};
use crate::instances::Mail;
use crate::launch;
use crate::naming::Consent;
use crate::parts::Core;
use anyhow::{Result, anyhow, ensure};
use pico_abi::{Address, AppId};
use pico_control::storage::staging_id;
use pico_kernel::{Usage, Verified};
use pico_messages::changes::{Capsule, Change};
use pico_messages::requests::*;
use pico_profile_base::permissions::Network;
use std::os::fd::AsFd;
use std::sync::mpsc;

pub fn serve(core: &'static Core, peer: &Peer, request: AnyRequest) {
    match request {
        AnyRequest::Launch(request) => converse(core, peer, request, launch::run),
        AnyRequest::Find(request) => converse(core, peer, request, find),
        AnyRequest::OpenData(request) => converse(core, peer, request, open_data),
        AnyRequest::Pause(request) => converse(core, peer, request, pause),
        AnyRequest::KeepAlive(request) => answer(peer, request, |KeepAlive| Ok(())),
        AnyRequest::Close(request) => answer(peer, request, |Close(name)| {
            ensure!(core.instances.close(|app| app.name() == name), "{name} is not running");
            Ok(())
        }),
        AnyRequest::IsRunning(request) => {
            answer(peer, request, |IsRunning(app)| Ok(!core.instances.of(AppId(app)).is_empty()))
        }
        AnyRequest::Upgrade(request) => answer(peer, request, |request| core.catalog.upgrade(&request, peer)),
        AnyRequest::AskCache(request) => {
            answer(peer, request, |AskCache(command)| core.cache.ask(command, Some(peer)))
        }
        AnyRequest::Reach(request) => answer(peer, request, |request| reach(core, request)),
        AnyRequest::NameOf(request) => answer(peer, request, |NameOf { asker, address }| {
            Ok(core.instances.link_at(Address(address)).filter(|_| is_on_the_network(core, asker)))
        }),
        AnyRequest::Measure(request) => answer(peer, request, |Measure(address)| {
            let Usage { processes, network_bytes } = core.kernel.usage(Address(address))?;
            Ok(Measured { processes, network_bytes })
        }),
        AnyRequest::ChangeApp(request) => {
            answer(peer, request, |ChangeApp { app, change }| core.data.change(AppId(app), change))
        }
        AnyRequest::ExportKeys(request) => {
            answer(peer, request, |ExportKeys(boot)| Ok(core.keyring.get(&Verified::verify(boot)?)?.keys))
        }
    }
}

/// For a request that has one reply.
fn answer<R: Request>(peer: &Peer, request: R, handler: impl FnOnce(R) -> Result<R::Reply>) {
    let client = Client::<R>::new(peer.clone());
    match handler(request) {
        Ok(reply) => client.reply(reply, &[]),
        Err(error) => client.fail(&error),
    }
}

/// For a request whose handler sends the replies itself.
fn converse<R: Request>(
    core: &'static Core,
    peer: &Peer,
    request: R,
    handler: fn(&'static Core, &Client<R>, R) -> Result<()>,
) {
    let client = Client::new(peer.clone());
    if let Err(error) = handler(core, &client, request) {
        client.fail(&error);
    }
}

fn reach(core: &Core, Reach { link, set }: Reach) -> Result<Network> {
    let app = match core.catalog.names.known.get(&link)?.filter(|app| app.answers_to(&link)) {
        Some(app) => app,
        None => core.catalog.newest(&link, Consent::NotGiven, None)?,
    };
    if let Some(network) = set {
        log::info!("{} may now reach: {network:?}", app.name());
        core.uplinks.set(app.id(), network, core.instances)?;
    }
    core.uplinks.permission(app.id())
}

fn find(core: &Core, client: &Client<Find>, Find { asker, link }: Find) -> Result<()> {
    if !is_on_the_network(core, asker) {
        client.reply(Search::Denied, &[]);
        return Ok(());
    }
    let mut claim = None;
    while !client.peer.has_left() {
        if let Some((Address(address), AppId(app))) = core.instances.find_soon(&link) {
            client.reply(Search::Found { address, app }, &[]);
            break;
        }
        if claim.is_none() {
            claim = core.instances.claim(&link).inspect(|_| client.reply(Search::NotRunning, &[]));
        }
    }
    Ok(())
}

fn is_on_the_network(core: &Core, asker: [u8; 16]) -> bool {
    let network = core.instances.app_at(Address(asker)).and_then(|app| core.uplinks.permission(app).ok());
    network.is_some_and(|network| network != Network::Off)
}

/// The core never decrypts an app's data, since the app chooses those bytes. The client does, with a deputy.
fn open_data(core: &Core, client: &Client<OpenData>, OpenData { app, capsule }: OpenData) -> Result<()> {
    let app = AppId(app);
    if let Some(capsule) = capsule {
        let _staging = core.data.lock_staging(app)?;
        let loaded = load(core, client, app, capsule);
        core.data.discard_staged(app);
        loaded?;
    } else {
        core.instances.wait_for_those_leaving(app, None);
        let lock = core.data.lock(app)?;
        let deputy = core.data.deputy(app)?;
        let key = core.keyring.app_key(app)?;
        client.reply(Deputy::Lent { address: deputy.address.0, key }, &deputy.channels());
        drop(lock);
        client.follow_up();
        drop(deputy);
        // Taking the lock undoes an import that the client has not committed.
        core.data.lock(app)?;
    }
    client.reply(Deputy::Finished, &[]);
    Ok(())
}

/// The client stages a capsule beside what the app has. Only if all of it is there does it take its place.
fn load(core: &Core, client: &Client<OpenData>, app: AppId, capsule: Capsule) -> Result<()> {
    core.data.change(app, Change::BeginLoad(capsule))?;
    let deputy = core.data.deputy(staging_id(app))?;
    client.reply(Deputy::Lent { address: deputy.address.0, key: capsule.keys.app }, &deputy.channels());
    let finish = client.follow_up();
    drop(deputy);
    if finish == Some(Finish::CommitCapsule) {
        core.data.change(app, Change::CommitLoad)?;
    }
    Ok(())
}

fn pause(core: &Core, client: &Client<Pause>, Pause(app): Pause) -> Result<()> {
    core.instances.wait_for_those_leaving(AppId(app), None);
    let mut running = core.instances.of(AppId(app));
    running.retain(|instance| !instance.status.has_finished);
    // Of several instances, the one that has the data is wanted.
    let Some(instance) = running.iter().max_by_key(|instance| core.kernel.holds_anchor(instance.port)) else {
        client.reply(Paused::NotRunning, &[]);
        return Ok(());
    };
    let (sender, receiver) = mpsc::channel();
    instance.mailbox.post(Mail::Export(sender));
    drop(running);
    match receiver.recv().unwrap_or_else(|_| Err(anyhow!("it has ended"))) {
        Ok(export) => {
            client.reply(Paused::Captured, &[export.file.as_fd()]);
            client.follow_up();
            drop(export.pause);
        }
        Err(error) => client.reply(Paused::NotCaptured(format!("{error:#}")), &[]),
    }
    Ok(())
}
