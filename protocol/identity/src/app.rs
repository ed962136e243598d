//! One release of an app, under one name.

use crate::audience::Audience;
use crate::link::{AppLink, Key, Publisher};
use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use pico_abi::AppId;
use pico_abi::boot::{APP_CONTEXT, BootBlock, Malformed};
use serde::{Deserialize, Serialize};

/// Who says that a key belongs to a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provenance {
    Dnssec,
    /// Only the link itself.
    Link,
}

/// The boot block has a sound shape. Its signature is the kernel's to check, before any container starts from it.
#[derive(Clone, Debug)]
pub struct App {
    host: String,
    app: String,
    boot: Arc<[u8]>,
    pub origin: String,
    pub provenance: Provenance,
    /// When the name was last verified, in seconds since 1970.
    pub verified_at: i64,
    /// The fingerprint of an unrelated key, if one has since taken the name.
    pub rival: Option<String>,
}

impl App {
    pub fn new(
        link: &AppLink,
        boot: &[u8],
        origin: String,
        provenance: Provenance,
        verified_at: i64,
    ) -> Result<Self, Malformed> {
        BootBlock::parse(boot)?;
        let host = link.host.clone();
        Ok(Self {
            host,
            app: link.app.clone(),
            boot: boot.into(),
            origin,
            provenance,
            verified_at,
            rival: None,
        })
    }

    /// Another release of the same app, or `None` if the boot block is not this app's.
    pub fn with_boot(&self, boot: &[u8]) -> Option<Self> {
        BootBlock::parse(boot).ok()?;
        let other = Self { boot: boot.into(), ..self.clone() };
        (other.id() == self.id()).then_some(other)
    }

    pub fn boot(&self) -> &[u8] {
        &self.boot
    }

    pub fn block(&self) -> BootBlock<'_> {
        let Ok((block, ..)) = BootBlock::parse(&self.boot) else { unreachable!("`new` parsed these bytes") };
        block
    }

    /// The id that the kernel gives the app's containers.
    pub fn id(&self) -> AppId {
        let block = self.block();
        AppId(blake3::derive_key(APP_CONTEXT, &[&block.first_key, block.name.as_bytes()].concat()))
    }

    pub fn release(&self) -> u64 {
        self.block().release
    }

    pub fn audience(&self) -> Audience<'_> {
        Audience(self.block().hosts)
    }

    pub fn channel(&self) -> &str {
        self.audience().channel()
    }

    /// Whether this boot block says that a release, perhaps its own, is withdrawn.
    pub fn withdraws(&self, release: u64) -> bool {
        self.audience().withdrawn().any(|number| number == release)
    }

    /// Orders one channel's boot blocks by age. Withdrawing a release signs the newest again, under the same number.
    pub fn revision(&self) -> (u64, usize) {
        (self.release(), self.audience().withdrawn().count())
    }

    /// The key that signs this release.
    pub fn key(&self) -> Key {
        Key(self.block().current_key())
    }

    /// The publisher's keys, from the first to the present one.
    pub fn keys(&self) -> Vec<Key> {
        self.block().keys().map(Key).collect()
    }

    /// `HOST/APP`, as the label shows it.
    pub fn name(&self) -> String {
        format!("{}/{}", self.host, self.app)
    }

    /// A link that opens the app again.
    pub fn link(&self) -> AppLink {
        match self.provenance {
            Provenance::Dnssec => AppLink { publisher: None, ..self.keyed_link() },
            Provenance::Link => self.keyed_link(),
        }
    }

    /// A link that names this publisher's app and no other.
    pub fn keyed_link(&self) -> AppLink {
        let publisher = Publisher { key: self.key(), origin: Some(self.origin.clone()) };
        AppLink { host: self.host.clone(), app: self.app.clone(), publisher: Some(publisher) }
    }

    /// Whether this is what a link asks for. A plain link never means an app that only its own link vouched for.
    pub fn is_named_by(&self, link: &AppLink) -> bool {
        let is_vouched_for = link.publisher.is_some() || self.provenance == Provenance::Dnssec;
        self.host == link.host && self.app == link.app && self.answers_to(link) && is_vouched_for
    }

    /// Whether a link's key, if it has one, is one of this publisher's.
    pub fn answers_to(&self, link: &AppLink) -> bool {
        link.publisher.as_ref().is_none_or(|publisher| self.keys().contains(&publisher.key))
    }
}
