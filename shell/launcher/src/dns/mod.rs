//! Looks records up, and validates DNSSEC here: no resolver is believed.

mod anchors;
pub(crate) mod replies;
pub(crate) mod signatures;
#[cfg(test)]
mod tests;
mod validation;
mod wildcard;

use crate::diagnosis::NameError;
use anchors::Anchors;
use anyhow::{Context, Result};
use hickory_resolver::config::{ConnectionConfig, NameServerConfig, ResolverOpts};
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::rr::{Name, RData, RecordType};
use hickory_resolver::{NameServerPool, PoolContext, TlsConfig};
use pico_names::{Host, Record};
use replies::Replies;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;
use validation::Validation;

const QUERY_TIMEOUT: Duration = Duration::from_secs(2);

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
    anchors: Anchors,
    /// The trusted certificates, in DER. Only DNS over HTTPS needs them, and reading them is slow.
    roots: Box<dyn Fn() -> Vec<Vec<u8>> + Send + Sync>,
}

impl Dns {
    pub fn new(
        settings: DnsSettings,
        roots: impl Fn() -> Vec<Vec<u8>> + Send + Sync + 'static,
    ) -> Result<Self> {
        let anchors = settings.trust_anchors.as_deref().map_or_else(|| Ok(Anchors::root()), Anchors::parse);
        let anchors = anchors.context("`trust_anchors` must hold DNSKEY records")?;
        Ok(Self { settings, anchors, roots: Box::new(roots) })
    }

    /// The host's record, with every step to it proven.
    pub fn record(&self, host: &Host) -> Result<Record, NameError> {
        let name = Name::from_ascii(format!("_pico.{host}.")).map_err(unreachable)?;
        let found =
            self.first_proof(async |validation| validation.follow(name.clone(), RecordType::TXT).await)?;
        let mut records = found
            .iter()
            .filter_map(read_record)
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
        self.first_proof(async |validation| validation.check_anchor().await)
    }

    /// Tries each resolver until one gives a proof, either way. Home routers often strip DNSSEC.
    fn first_proof<T>(
        &self,
        prove: impl AsyncFn(Validation<'_>) -> Result<T, NameError>,
    ) -> Result<T, NameError> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(unreachable)?;
        let plain =
            self.settings.servers.iter().map(|&address| Ok((pico_uplink::name_server(address), Vec::new())));
        let encrypted = self
            .settings
            .doh
            .iter()
            .map(|url| Ok::<_, anyhow::Error>((runtime.block_on(self.doh_server(url))?, (self.roots)())));
        let mut failures = Vec::new();
        for server in plain.chain(encrypted) {
            let pool = server.and_then(|(server, roots)| pool(server, roots)).map_err(unreachable);
            match pool
                .and_then(|pool| runtime.block_on(prove(Validation::new(Replies::new(pool), &self.anchors))))
            {
                Err(error) if !error.is_proven() => failures.push(error),
                proven => return proven,
            }
        }
        let most_telling = failures.into_iter().rev().max_by_key(NameError::weight);
        Err(most_telling.unwrap_or_else(|| unreachable("none is configured")))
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

/// `None` for any other kind of record.
pub(crate) fn read_record(data: &RData) -> Option<Result<Record, pico_names::Error>> {
    let RData::TXT(text) = data else { return None };
    Record::parse(&String::from_utf8_lossy(&text.txt_data.concat()))
}

fn unreachable(cause: impl ToString) -> NameError {
    NameError::Unreachable(cause.to_string())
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
