//! What the user must be told of a running app.

use anyhow::{Context, Result};
use pico_image::Manifest;
use pico_kernel::Isolation;
use pico_messages::instance::Facts;
use pico_profile::text;

pub use pico_messages::instance::Beginning;

pub const WEAKER_ISOLATION: &str = "process isolation, which is weaker than KVM";
pub const IMPORTED: &str = "imported from a capsule: its state is not its publisher's word";
const MAX_TITLE: usize = 100;

#[derive(Clone, Default)]
pub struct Label {
    pub name: String,
    /// A link that opens the app again.
    pub link: String,
    pub app: [u8; 32],
    /// The container's.
    pub address: [u8; 16],
    pub release: u64,
    /// The publisher's own name for the release.
    pub version: Option<String>,
    /// The publisher's keys, from the first to the present one.
    pub keys: Vec<[u8; 32]>,
    pub icon: Option<Vec<u8>>,
    /// The publisher's own words.
    pub title: String,
    /// The types of file that the app opens.
    pub opens: Vec<String>,
    /// The key's fingerprint, if only the link vouches for it.
    pub unverified_key: Option<String>,
    /// When the name was last verified, if that wasn't for this launch.
    pub remembered_from: Option<i64>,
    /// The fingerprint of an unrelated key that has since taken the name.
    pub rival: Option<String>,
    pub kvm: bool,
    /// The app's data and keys came from a capsule.
    pub imported: bool,
    pub beginning: Beginning,
}

impl Label {
    pub fn new(facts: Facts, isolation: Isolation) -> Result<Self> {
        let name = facts.link.name();
        let manifest =
            Manifest::parse(&facts.manifest).with_context(|| format!("can't use the manifest of {name}"))?;
        Ok(Self {
            name,
            link: facts.link.to_string(),
            app: facts.app,
            address: facts.address,
            release: facts.release,
            version: manifest
                .about
                .and_then(|about| about.version)
                .map(|version| text::one_line(&version, MAX_TITLE)),
            keys: facts.keys,
            icon: manifest.icon,
            opens: manifest.opens,
            title: text::one_line(&manifest.title, MAX_TITLE),
            // The link that opens an app again has a key only if no signed record has.
            unverified_key: facts.link.publisher.map(|publisher| publisher.key.fingerprint()),
            remembered_from: facts.remembered_from,
            rival: facts.rival,
            kvm: isolation.is_kvm(),
            imported: facts.imported,
            beginning: facts.beginning,
        })
    }

    pub fn weaknesses(&self) -> Vec<String> {
        let mut weaknesses = Vec::new();
        if let Some(key) = &self.unverified_key {
            weaknesses.push(format!("key {key}: the name {} is unverified", self.name));
        }
        if !self.kvm {
            weaknesses.push(WEAKER_ISOLATION.into());
        }
        if self.imported {
            weaknesses.push(IMPORTED.into());
        }
        weaknesses
    }
}
