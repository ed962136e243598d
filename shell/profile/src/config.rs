//! The config file, joined with what the environment says.
//!
//! Nothing here may depend on the network that the computer is on: a core keeps its settings for as long as it runs.

pub use crate::config_file::{companions, read_text};

use crate::Choice;
use crate::config_file::File;
use crate::profile::Profile;
use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use pico_profile_base::files;
use pico_uplink_protocol::ServerEntry;
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use std::io::Write;
use std::net::IpAddr;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Cloudflare's and Google's, by address, so that reaching them needs no DNS.
const DEFAULT_DOH: [&str; 2] = ["https://1.1.1.1/dns-query", "https://8.8.8.8/dns-query"];

#[derive(Clone, Debug)]
pub struct Settings {
    pub uplink: pico_uplink_protocol::Settings,
    pub max_size: u64,
    pub max_memory: u64,
    pub quota: u64,
    /// How long a tab is hidden before it is suspended, if it ever is.
    pub suspend_after: Option<Duration>,
}

/// What every command starts from.
#[derive(Clone)]
pub struct Setup {
    pub profile: Profile,
    /// The file that `--config` named.
    pub config: Option<PathBuf>,
    pub isolation: Choice,
    pub settings: Settings,
}

impl Setup {
    pub fn load(config: Option<PathBuf>, isolation: Option<Choice>) -> Result<Self> {
        Self::load_in(Profile::locate()?, config, isolation)
    }

    pub fn load_in(profile: Profile, config: Option<PathBuf>, isolation: Option<Choice>) -> Result<Self> {
        let config = config.map(std::path::absolute).transpose()?;
        let path = config.as_ref().unwrap_or(&profile.default_config);
        let text = if config.is_some() || path.exists() { read_text(path)? } else { String::new() };
        let interpret = || {
            let file: File = toml::from_str(&text)?;
            let word = file.isolation.as_deref().unwrap_or("auto");
            let default = Choice::from_word(word.trim());
            let default = default
                .with_context(|| format!("`isolation` is {word:?}, and must be auto, kvm or process"))?;
            anyhow::Ok((default, Settings::new(file, path.parent().unwrap_or(path))?))
        };
        let (default, settings) = interpret().with_context(|| format!("{} has a mistake", path.display()))?;
        Ok(Self { profile, config, isolation: isolation.unwrap_or(default), settings })
    }

    /// Writes this same config elsewhere, with leave to reach an origin on loopback that has this certificate.
    pub fn write_config_that_trusts(&self, certificate: &str, out: &Path) -> Result<()> {
        let path = self.config.as_ref().unwrap_or(&self.profile.default_config);
        let text = if path.exists() { read_text(path)? } else { String::new() };
        let (file, mut config): (File, toml::Table) = (toml::from_str(&text)?, text.parse()?);
        let mut set = |table: &str, key: &str, value: toml::Value| {
            config
                .entry(table)
                .or_insert(toml::Table::new().into())
                .as_table_mut()
                .map(|table| table.insert(key.into(), value))
        };
        let roots = file
            .tls
            .extra_roots
            .map(|name| read_text(&path.with_file_name(name)))
            .transpose()?
            .unwrap_or_default()
            + "\n"
            + certificate;
        let anchors = self.settings.uplink.trust_anchors.as_ref().map(|text| ("dns", "trust_anchors", text));
        for (table, key, text) in anchors.into_iter().chain([("tls", "extra_roots", &roots)]) {
            files::replace(&out.with_file_name(key), text.as_bytes())?;
            set(table, key, key.into());
        }
        set("net", "allow", [file.net.allow, vec!["127.0.0.1/32".into()]].concat().into());
        files::replace(out, config.to_string().as_bytes())
    }
}

impl Settings {
    fn new(file: File, folder: &Path) -> Result<Self> {
        let beside = |name: &String| read_text(&folder.join(name));
        for server in file.dns.servers.iter().flatten() {
            ensure!(
                ServerEntry::parse(server).is_some(),
                "{server:?} in `servers` is not an address such as 9.9.9.9, 127.0.0.1:5353 or fe80::1%wlan0"
            );
        }
        let doh = file.dns.doh.unwrap_or(DEFAULT_DOH.map(String::from).into());
        let doh_url = |text: &String| {
            url::Url::parse(text)
                .ok()
                .filter(|url| url.scheme() == "https")
                .map(String::from)
                .with_context(|| format!("{text:?} in `doh` is not an https:// URL"))
        };
        let range = |text: &String| {
            let range =
                text.trim().parse::<IpNet>().or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
            range
                .map(|range| range.to_string())
                .ok()
                .with_context(|| format!("{text:?} in `allow` is not a range such as 192.168.1.0/24"))
        };
        let variable = |names: &[&str]| {
            names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
        };
        let pem = file.tls.extra_roots.as_ref().map(beside).transpose()?;
        let extra_roots: Vec<_> = pem
            .iter()
            .flat_map(|pem| CertificateDer::pem_slice_iter(pem.as_bytes()).flatten())
            .map(|der| der.to_vec())
            .collect();
        ensure!(pem.is_none() || !extra_roots.is_empty(), "`extra_roots` holds no certificate in PEM form");
        let trust_anchors = file.dns.trust_anchors.as_ref().map(beside).transpose()?;
        ensure!(trust_anchors.as_deref().is_none_or(has_dnskey), "`trust_anchors` must hold DNSKEY records");
        Ok(Self {
            uplink: pico_uplink_protocol::Settings {
                dns_servers: file.dns.servers,
                doh: doh.iter().map(doh_url).collect::<Result<_>>()?,
                trust_anchors,
                extra_roots,
                allow: file.net.allow.iter().map(range).collect::<Result<_>>()?,
                proxy: variable(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]),
                no_proxy: variable(&["no_proxy", "NO_PROXY"]).unwrap_or_default(),
            },
            max_size: file.cache.max_size.map_or(4 << 30, |size| size.0),
            max_memory: file.cache.max_memory.map_or(1 << 30, |size| size.0),
            quota: file.storage.quota.map_or(1 << 30, |size| size.0),
            suspend_after: Some(Duration::from_secs(file.tabs.suspend_after.unwrap_or(1800).into()))
                .filter(|time| !time.is_zero()),
        })
    }

    /// The network's settings, as the resolver and the cache's uplink take them.
    pub fn network_file(&self) -> Result<OwnedFd> {
        sealed_file(&self.uplink)
    }

    /// The same for a NAT. Apps have the network itself, and never the proxy or its password.
    pub fn nat_file(&self) -> Result<OwnedFd> {
        sealed_file(&pico_uplink_protocol::Settings { proxy: None, ..self.uplink.clone() })
    }

    /// Tells whether a core that is running has the same.
    pub fn digest(&self) -> [u8; 32] {
        blake3::hash(format!("{self:?}").as_bytes()).into()
    }
}

/// Whether a zone file has any key outside its comments. The resolver reads the records, in its jail.
fn has_dnskey(text: &str) -> bool {
    let records = text.lines().filter_map(|line| line.split(';').next());
    records.flat_map(str::split_whitespace).any(|word| word.eq_ignore_ascii_case("DNSKEY"))
}

/// Several helpers get the same file, so none may be able to change it.
fn sealed_file(settings: &pico_uplink_protocol::Settings) -> Result<OwnedFd> {
    let mut file =
        std::fs::File::from(memfd_create("settings", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
    file.write_all(&pico_control::encode(settings))?;
    fcntl_add_seals(&file, SealFlags::GROW | SealFlags::SHRINK | SealFlags::WRITE | SealFlags::SEAL)?;
    Ok(file.into())
}
