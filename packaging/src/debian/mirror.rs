//! Downloads files from a repository: over HTTP or HTTPS, or from a folder.

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::{Client, StatusCode, Url};
use ring::digest::{self, SHA256};
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::sync::OnceLock;
use std::time::Duration;
use tokio::runtime::Runtime;

/// The longest that a mirror may say nothing.
const SILENCE: Duration = Duration::from_secs(60);
const ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(250);

pub enum Proxy {
    /// As `http_proxy`, `https_proxy` and `no_proxy` say.
    FromEnvironment,
    Direct,
    Url(String),
}

pub struct Mirror {
    url: Url,
    proxy: Proxy,
    /// Made on first use, since a pack whose packages are all in the cache needs none.
    http: OnceLock<Result<Http>>,
}

struct Http {
    client: Client,
    runtime: Runtime,
}

/// What a signed index, or `pico.lock`, says of a file.
pub struct Expected<'a> {
    pub size: u64,
    /// In hexadecimal.
    pub sha256: &'a str,
}

/// A file that is being downloaded.
struct Download {
    file: File,
    limit: u64,
    size: u64,
    hasher: digest::Context,
}

/// Why an attempt at a download failed.
enum Failure {
    Missing,
    /// Another attempt may succeed.
    Passing(anyhow::Error),
    Final(anyhow::Error),
}

impl Mirror {
    pub fn new(url: Url, proxy: Proxy) -> Self {
        Self { url, proxy, http: OnceLock::new() }
    }

    pub fn parse_url(text: &str) -> Result<Url> {
        let url = Url::parse(text.trim()).context("the mirror is not a URL")?;
        let scheme = url.scheme();
        ensure!(
            matches!(scheme, "http" | "https" | "file"),
            "a mirror's URL must start with http:, https: or file:, and not {scheme}:"
        );
        Ok(url)
    }

    /// Fills `scratch` with a file whose contents aren't known beforehand. `None` if the mirror has no such file.
    pub fn fetch(&self, path: &str, limit: u64, scratch: File) -> Result<Option<File>> {
        Ok(self.download(path, limit, scratch)?.map(|download| download.file))
    }

    /// The same, for a file that must be just as expected.
    pub fn fetch_checked(&self, path: &str, expected: &Expected<'_>, scratch: File) -> Result<Option<File>> {
        let Some(Download { file, size, hasher, .. }) = self.download(path, expected.size, scratch)? else {
            return Ok(None);
        };
        ensure!(
            size == expected.size,
            "{self}/{path} is cut short: it has {size} of its {} bytes",
            expected.size
        );
        let hash: String = hasher.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        ensure!(hash == expected.sha256, "{self}/{path} does not match its signed hash");
        Ok(Some(file))
    }

    fn download(&self, path: &str, limit: u64, file: File) -> Result<Option<Download>> {
        let mut url = self.url.clone();
        let mut names = url.path_segments_mut().map_err(|()| anyhow!("{self} is not a folder's URL"))?;
        names.pop_if_empty().extend(path.split('/'));
        drop(names);
        let mut download = Download { file, limit, size: 0, hasher: digest::Context::new(&SHA256) };
        let mut attempts = 1;
        loop {
            let outcome = if url.scheme() == "file" {
                copy(&url, &mut download)
            } else {
                self.get(&url, &mut download)
            };
            match outcome {
                Ok(()) => break,
                Err(Failure::Missing) => return Ok(None),
                Err(Failure::Passing(error)) if attempts < ATTEMPTS => {
                    log::info!("{self}/{path} will be asked for again: {error:#}");
                }
                Err(Failure::Passing(error) | Failure::Final(error)) => {
                    return Err(error.context(format!("can't fetch {self}/{path}")));
                }
            }
            std::thread::sleep(PAUSE * attempts);
            attempts += 1;
            download.restart()?;
        }
        download.file.rewind()?;
        Ok(Some(download))
    }

    fn get(&self, url: &Url, download: &mut Download) -> Result<(), Failure> {
        let http = self.http.get_or_init(|| Http::new(&self.proxy));
        let http = http.as_ref().map_err(|error| Failure::Final(anyhow!("{error:#}")))?;
        // A URL may hold a password, so the library's errors must not show it.
        let cause = |error: reqwest::Error| anyhow::Error::new(error.without_url());
        http.runtime.block_on(async {
            let sent = http.client.get(url.clone()).header("Accept-Encoding", "identity").send().await;
            let mut response = sent.map_err(|error| Failure::Passing(cause(error)))?;
            let status = response.status();
            let refusal = || anyhow!("the mirror answered with status {status}");
            match status {
                StatusCode::OK => {}
                StatusCode::NOT_FOUND | StatusCode::GONE => return Err(Failure::Missing),
                _ if status.is_server_error() => return Err(Failure::Passing(refusal())),
                _ => return Err(Failure::Final(refusal())),
            }
            let cut = |error| Failure::Passing(cause(error).context("the download was cut"));
            while let Some(bytes) = response.chunk().await.map_err(cut)? {
                download.add(&bytes).map_err(Failure::Final)?;
            }
            Ok(())
        })
    }
}

/// Its URL, with no password.
impl fmt::Display for Mirror {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut url = self.url.clone();
        // These fail only for a URL that can have no user.
        let _ = url.set_username("");
        let _ = url.set_password(None);
        out.write_str(url.as_str().trim_end_matches('/'))
    }
}

impl Http {
    fn new(proxy: &Proxy) -> Result<Self> {
        // It fails only if a provider is installed already.
        let _ = crate::tls_provider().install_default();
        let builder = Client::builder().user_agent("picodesk").connect_timeout(SILENCE).read_timeout(SILENCE);
        let builder = match proxy {
            Proxy::FromEnvironment => builder,
            Proxy::Direct => builder.no_proxy(),
            Proxy::Url(url) => builder.proxy(reqwest::Proxy::all(url).context("can't use apt's proxy")?),
        };
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        Ok(Self { client: builder.build()?, runtime })
    }
}

impl Download {
    fn add(&mut self, bytes: &[u8]) -> Result<()> {
        self.size += bytes.len() as u64;
        if self.size > self.limit {
            bail!("it is longer than the {} bytes that it may have", self.limit);
        }
        self.hasher.update(bytes);
        self.file.write_all(bytes).context("can't write to the cache of packages")
    }

    fn restart(&mut self) -> io::Result<()> {
        self.size = 0;
        self.hasher = digest::Context::new(&SHA256);
        self.file.set_len(0)?;
        self.file.rewind()
    }
}

fn copy(url: &Url, download: &mut Download) -> Result<(), Failure> {
    let path =
        url.to_file_path().map_err(|()| Failure::Final(anyhow!("it is not a path on this machine")))?;
    let mut file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(Failure::Missing),
        opened => opened.map_err(|error| Failure::Final(error.into()))?,
    };
    let mut buffer = vec![0; 64 << 10];
    while let count @ 1.. = file.read(&mut buffer).map_err(|error| Failure::Final(error.into()))? {
        download.add(&buffer[..count]).map_err(Failure::Final)?;
    }
    Ok(())
}
