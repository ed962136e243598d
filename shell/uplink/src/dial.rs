//! Looks a host up, and connects to it where the policy allows.

use crate::Policy;
use crate::proxy::Proxy;
use anyhow::{Context, Result, anyhow, ensure};
use futures_util::future::select_ok;
use hickory_resolver::TokioResolver;
use hickory_resolver::config::{LookupIpStrategy, NameServerConfig, ResolveHosts, ResolverConfig};
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use pico_control::uplink::Settings;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;
use tokio::net::TcpStream;

const TIMEOUT: Duration = Duration::from_secs(10);
/// How long one address has before the next is tried beside it (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);
const MAX_ADDRESSES: usize = 8;

pub struct Dialer {
    resolver: TokioResolver,
    policy: Policy,
    proxy: Option<Proxy>,
}

/// DNS says that this name has none.
#[derive(Debug)]
pub struct NoAddress(String);

impl std::fmt::Display for NoAddress {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} has no address in DNS", self.0)
    }
}

/// A DNS server over UDP, and TCP for long replies.
pub fn name_server(address: SocketAddr) -> NameServerConfig {
    let mut server = NameServerConfig::udp_and_tcp(address.ip());
    server.connections.iter_mut().for_each(|connection| connection.port = address.port());
    server
}

impl Dialer {
    pub fn new(settings: &Settings) -> Result<Self> {
        let servers = ResolverConfig::from_name_servers(
            settings.dns_servers.iter().copied().map(name_server).collect(),
        );
        let mut builder = TokioResolver::builder_with_config(servers, TokioRuntimeProvider::default());
        let options = builder.options_mut();
        // These answers are not validated: TLS proves the origin, and the boot block's signature its bytes.
        (options.timeout, options.attempts, options.ip_strategy) =
            (Duration::from_secs(2), 1, LookupIpStrategy::Ipv4AndIpv6);
        options.use_hosts_file = if settings.system_dns { ResolveHosts::Always } else { ResolveHosts::Never };
        let policy =
            Policy { allow: settings.allow.iter().map(|range| range.parse()).collect::<Result<_, _>>()? };
        let proxy = settings.proxy.as_deref().map(|url| Proxy::new(url, &settings.no_proxy)).transpose()?;
        Ok(Self { resolver: builder.build()?, policy, proxy })
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Returns a blocking socket that leads to the host.
    pub async fn connect(&self, host: &str, port: u16) -> Result<std::net::TcpStream> {
        let stream = tokio::time::timeout(TIMEOUT, self.reach(host, port)).await;
        let stream = stream
            .map_err(|_| anyhow!("{host} did not answer within {} seconds", TIMEOUT.as_secs()))??
            .into_std()?;
        stream.set_nodelay(true)?;
        stream.set_nonblocking(false)?;
        Ok(stream)
    }

    async fn reach(&self, host: &str, port: u16) -> Result<TcpStream> {
        let host = url::Host::parse(host).with_context(|| format!("{host:?} is not a host name"))?;
        let found = self.look_up(&host).await;
        let allowed: Vec<_> =
            found.iter().flatten().copied().filter(|&address| self.policy.allows(address)).collect();
        if let Some(address) = found.iter().flatten().next() {
            ensure!(
                !allowed.is_empty(),
                "{host} is at {address}, which is not a public address; to reach it, add it to `allow` under [net] in the config"
            );
        }
        // Behind a proxy, outside names often can't be looked up, and the proxy decides where they lead.
        if let Some(proxy) = self.proxy.as_ref().filter(|proxy| proxy.serves(&host)) {
            let gateway = self.look_up(&proxy.host).await.context("can't find the proxy")?;
            // A proxy on another machine would reach its own loopback, not this one's.
            if !allowed.iter().any(IpAddr::is_loopback) || gateway.iter().any(IpAddr::is_loopback) {
                let stream = race(&gateway, proxy.port).await.context("can't connect to the proxy")?;
                return proxy.tunnel(stream, &host, port).await;
            }
        }
        found?;
        race(&allowed, port).await.with_context(|| format!("can't connect to {host}:{port}"))
    }

    pub async fn look_up(&self, host: &url::Host) -> Result<Vec<IpAddr>> {
        Ok(match host {
            url::Host::Ipv4(address) => vec![(*address).into()],
            url::Host::Ipv6(address) => vec![(*address).into()],
            url::Host::Domain(name) => {
                let found = self.resolver.lookup_ip(name.as_str()).await.map_err(|error| match error {
                    _ if error.is_no_records_found() => anyhow!(NoAddress(name.clone())),
                    _ => anyhow!("can't look up {name}: {error}"),
                })?;
                found.iter().take(MAX_ADDRESSES).collect()
            }
        })
    }
}

async fn race(addresses: &[IpAddr], port: u16) -> Result<TcpStream> {
    ensure!(!addresses.is_empty(), "it has no address");
    let attempt = |(turn, &address): (u32, &IpAddr)| {
        Box::pin(async move {
            if turn > 0 {
                tokio::time::sleep(HEAD_START * turn).await;
            }
            TcpStream::connect((address, port)).await
        })
    };
    Ok(select_ok((0..).zip(addresses).map(attempt)).await?.0)
}
