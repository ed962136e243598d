//! `apps on`: the apps in a site's signed list. The jailed cache fetches all of it, and signatures vouch for all of it.

use super::Manner;
use anyhow::{Context, Result, bail, ensure};
use pico_control::cache::{Answer, Command};
use pico_core::naming::{Consent, Names};
use pico_image::Manifest;
use pico_launcher::Naming;
use pico_messages::requests::{AskCache, KeepAlive};
use pico_names::Link;
use pico_packaging::{APP_LIST, AppList, AppListEntry};
use pico_profile::config::Setup;
use pico_profile::text;
use serde::Serialize;

/// Each app costs a request.
const MAX_APPS: usize = 100;
const APPS_AT_ONCE: usize = 8;

#[derive(Clone, Default, Serialize)]
struct Offered {
    link: String,
    title: String,
    description: String,
    /// Rows of red, green, blue and alpha.
    icon: Option<Vec<u8>>,
}

struct Site<'a> {
    setup: &'a Setup,
    names: Names,
    naming: Naming,
    origin: String,
}

pub fn list(setup: &Setup, manner: Manner, link: &Link) -> Result<u8> {
    let _core = pico_client::connect(setup, KeepAlive)?;
    let names = Names { network: setup.settings.network_file()?, known: setup.profile.known_apps().records };
    let naming = names.publisher(&link.app_link())?;
    let site = Site { setup, names, origin: naming.publisher.origin_for(link.host.as_str()), naming };
    let list = site.signed_list().with_context(|| format!("can't list the apps of {}", link.host))?;

    let released = list.entries.iter().filter(|entry| {
        entry.channels.is_empty() || entry.channels.iter().any(|channel| channel.is_stable())
    });
    let offer = |entry: &AppListEntry| Offered {
        link: Link::new(link.host.clone(), entry.name.clone(), link.record.clone()).to_string(),
        description: text::one_line(entry.description.as_deref().unwrap_or_default(), 512),
        ..Offered::default()
    };
    let listed: Vec<Offered> = released.take(MAX_APPS).map(offer).collect();
    let apps: Vec<Offered> = listed.chunks(APPS_AT_ONCE).flat_map(|apps| site.complete_all(apps)).collect();
    let lines: String =
        apps.iter().map(|app| format!("{}\n    {}  {}\n", app.link, app.title, app.description)).collect();
    manner.show(&serde_json::to_value(&apps)?, if apps.is_empty() { "It offers no apps." } else { &lines })
}

impl Site<'_> {
    fn signed_list(&self) -> Result<AppList> {
        let url = format!("{}{APP_LIST}", self.origin);
        let list = AppList::parse(&self.fetch(&url)?).with_context(|| format!("can't use {url}"))?;
        ensure!(
            list.signer == self.naming.publisher.key,
            "{url} is signed by a key that is not the publisher's"
        );
        Ok(list)
    }

    /// Leaves out each app that would not open, such as one that is only for another of the publisher's hosts.
    fn complete_all(&self, apps: &[Offered]) -> Vec<Offered> {
        let complete = |app: &Offered| {
            self.complete(app).inspect_err(|error| log::info!("{} is not listed: {error:#}", app.link)).ok()
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = apps.iter().map(|app| scope.spawn(move || complete(app))).collect();
            threads.into_iter().filter_map(|thread| thread.join().ok()?).collect()
        })
    }

    /// Adds the title and the icon, which are in the app's boot block.
    fn complete(&self, listed: &Offered) -> Result<Offered> {
        let link = listed.link.parse::<Link>()?.app_link();
        let app = self.names.release(&link, &self.naming, Consent::NotGiven, |url| self.fetch(url))?;
        let manifest = Manifest::parse(app.block().manifest)?;
        Ok(Offered { title: text::one_line(&manifest.title, 100), icon: manifest.icon, ..listed.clone() })
    }

    fn fetch(&self, url: &str) -> Result<Vec<u8>> {
        match pico_client::ask(self.setup, AskCache(Command::Get { url: url.into(), eager: false }))? {
            Answer::Bytes(bytes) => Ok(bytes),
            _ => bail!("the cache gave an answer to another question"),
        }
    }
}
