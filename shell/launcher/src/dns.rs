//! Looks records up, and validates DNSSEC here: no resolver is believed.

use crate::diagnosis::{Evidence, NameError, Witness};
use anyhow::{Context, Result};
use hickory_resolver::config::{ConnectionConfig, NameServerConfig, ResolverOpts};
use hickory_resolver::net::dnssec::DnssecDnsHandle;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::net::xfer::{DnsHandle, FirstAnswer};
use hickory_resolver::net::{DnsError, NetError};
use hickory_resolver::proto::dnssec::{Proof, TrustAnchors};
use hickory_resolver::proto::op::{DnsRequestOptions, Query};
use hickory_resolver::proto::rr::{self, Name, RData, RecordType};
use hickory_resolver::{NameServerPool, PoolContext, TlsConfig};
use pico_names::{Host, Record};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

/// For one query, and for all that one server is asked about one name.
const QUERY_TIMEOUT: Duration = Duration::from_secs(2);
const SERVER_TIMEOUT: Duration = Duration::from_secs(8);
const MAX_ALIASES: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct DnsSettings {
    pub servers: Vec<SocketAddr>,
    /// Tried only when no plain server gives a proof.
    pub doh: Vec<url::Url>,
    /// DNSKEY records in zone-file form; `None` for the root's.
    pub trust_anchors: Option<String>,
}

pub struct Dns {
    settings: DnsSettings,
    anchors: Arc<TrustAnchors>,
    /// The trusted certificates, in DER. Only DNS over HTTPS needs them, and reading them is slow.
    roots: Box<dyn Fn() -> Vec<Vec<u8>> + Send + Sync>,
}

impl Dns {
    pub fn new(
        settings: DnsSettings,
        roots: impl Fn() -> Vec<Vec<u8>> + Send + Sync + 'static,
    ) -> Result<Self> {
        let anchors = settings
            .trust_anchors
            .as_deref()
            .map(str::parse::<TrustAnchors>)
            .transpose()
            .context("`trust_anchors` must hold DNSKEY records")?;
        Ok(Self { settings, anchors: Arc::new(anchors.unwrap_or_default()), roots: Box::new(roots) })
    }

    /// The host's record, with every step to it proven.
    pub fn record(&self, host: &Host) -> Result<Record, NameError> {
        let text = |data: RData| match data {
            RData::TXT(txt) => Some(String::from_utf8_lossy(&txt.txt_data.concat()).into_owned()),
            _ => None,
        };
        let texts = self.secure(&format!("_pico.{host}."), RecordType::TXT)?.into_iter().filter_map(text);
        let mut records = texts
            .filter_map(|text| Record::parse(&text))
            .collect::<Result<Vec<_>, _>>()
            .map_err(NameError::Malformed)?;
        records.dedup();
        match records.pop() {
            Some(record) if records.is_empty() => Ok(record),
            Some(_) => Err(NameError::Ambiguous),
            None => Err(NameError::NoRecord),
        }
    }

    /// Whether any resolver passes on what validation needs.
    pub fn check(&self) -> Result<(), NameError> {
        let mut lines = self.settings.trust_anchors.iter().flat_map(|text| text.lines());
        let zone = lines
            .find(|line| !line.starts_with(';') && line.contains("DNSKEY"))
            .and_then(|line| line.split_whitespace().next());
        self.secure(zone.unwrap_or("."), RecordType::DNSKEY).map(drop)
    }

    /// Tries each resolver until one gives a proof, either way. Home routers often strip DNSSEC.
    fn secure(&self, name: &str, kind: RecordType) -> Result<Vec<RData>, NameError> {
        let unreachable = |error: &dyn std::fmt::Display| NameError::Unreachable(error.to_string());
        let name = Name::from_ascii(name).map_err(|error| unreachable(&error))?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| unreachable(&error))?;
        let plain =
            self.settings.servers.iter().map(|&address| Ok((pico_uplink::name_server(address), Vec::new())));
        let encrypted = self
            .settings
            .doh
            .iter()
            .map(|url| Ok::<_, anyhow::Error>((runtime.block_on(self.doh_server(url))?, (self.roots)())));
        let mut worst = None::<NameError>;
        for server in plain.chain(encrypted) {
            let pool =
                server.and_then(|(server, roots)| pool(server, roots)).map_err(|error| unreachable(&error));
            match pool.and_then(|pool| runtime.block_on(self.ask(pool, name.clone(), kind))) {
                Err(error) if !error.is_proven() => {
                    worst = worst.filter(|old| old.is_bogus() || !error.is_bogus()).or(Some(error))
                }
                proven => return proven,
            }
        }
        Err(worst.unwrap_or_else(|| unreachable(&"none is configured")))
    }

    async fn ask(
        &self,
        pool: NameServerPool<TokioRuntimeProvider>,
        mut name: Name,
        kind: RecordType,
    ) -> Result<Vec<RData>, NameError> {
        let evidence = Evidence::default();
        let validator =
            DnssecDnsHandle::with_trust_anchor(Witness::new(pool, &evidence), self.anchors.clone());
        let deadline = tokio::time::Instant::now() + SERVER_TIMEOUT;
        for _ in 0..MAX_ALIASES {
            let lookup = validator
                .lookup(Query::query(name.clone(), kind), DnsRequestOptions::default())
                .first_answer();
            let response =
                match tokio::time::timeout_at(deadline, lookup).await.unwrap_or(Err(NetError::Timeout)) {
                    Ok(response) => response,
                    Err(NetError::Dns(DnsError::Nsec { proof: Proof::Insecure, .. })) => {
                        return Err(NameError::Unsigned);
                    }
                    Err(error) => return Err(evidence.explain(&name, Some(&error))),
                };
            // An unsigned zone comes back as a success, so each record's own proof is what counts.
            let relevant = |record: &&rr::Record| {
                record.name == name && [kind, RecordType::CNAME].contains(&record.record_type())
            };
            let answers: Vec<_> = response.answers.iter().filter(relevant).collect();
            let proofs =
                if answers.is_empty() { response.authorities.iter().collect() } else { answers.clone() };
            let proofs: Vec<_> = proofs
                .into_iter()
                .filter(|record| record.record_type() != RecordType::RRSIG)
                .map(|record| record.proof)
                .collect();
            match answers.first().map(|record| &record.data) {
                _ if proofs.iter().all(|proof| proof.is_insecure()) => return Err(NameError::Unsigned),
                None => return Err(NameError::NoRecord),
                _ if !proofs.iter().all(|proof| proof.is_secure()) => {
                    return Err(evidence.explain(&name, None));
                }
                Some(RData::CNAME(alias)) => name = alias.0.clone(),
                Some(_) => return Ok(answers.into_iter().map(|record| record.data.clone()).collect()),
            }
        }
        Err(NameError::NoRecord)
    }

    /// A server named by host is looked up, unvalidated, through the plain ones; TLS then proves it.
    async fn doh_server(&self, url: &url::Url) -> Result<NameServerConfig> {
        let host = url.host().context("a DoH URL has no host")?;
        let (address, name): (IpAddr, String) = match host {
            url::Host::Ipv4(address) => (address.into(), address.to_string()),
            url::Host::Ipv6(address) => (address.into(), address.to_string()),
            url::Host::Domain(name) => {
                let settings = pico_uplink::Settings {
                    dns_servers: self.settings.servers.clone(),
                    ..Default::default()
                };
                (
                    *pico_uplink::Dialer::new(&settings)?
                        .look_up(&host.to_owned())
                        .await?
                        .first()
                        .context("no address")?,
                    name.into(),
                )
            }
        };
        let mut connection = ConnectionConfig::https(name.into(), Some(url.path().into()));
        connection.port = url.port().unwrap_or(443);
        Ok(NameServerConfig::new(address, true, vec![connection]))
    }
}

fn pool(server: NameServerConfig, roots: Vec<Vec<u8>>) -> Result<NameServerPool<TokioRuntimeProvider>> {
    let mut store = rustls::RootCertStore::empty();
    store.add_parsable_certificates(roots.into_iter().map(Into::into));
    let builder = rustls::ClientConfig::builder_with_provider(pico_packaging::tls_provider().into());
    let config =
        builder.with_safe_default_protocol_versions()?.with_root_certificates(store).with_no_client_auth();
    let mut options = ResolverOpts::default();
    options.timeout = QUERY_TIMEOUT;
    let context = Arc::new(PoolContext::new(options, TlsConfig { config }));
    Ok(NameServerPool::from_config([server], context, TokioRuntimeProvider::default()))
}
