//! Copies a site to where it is served from.

use crate::{Site, site};
use anyhow::{Context, Result, bail, ensure};
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path as Key;
use object_store::prefix::PrefixStore;
use object_store::{Attribute, Attributes, ObjectStore, ObjectStoreExt, PutOptions, RetryConfig};
use pico_abi::boot::BootBlock;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::task::JoinSet;

const UPLOADS_AT_ONCE: usize = 4;

#[derive(Clone)]
struct Destination {
    site: PathBuf,
    store: Arc<dyn ObjectStore>,
    /// A folder can't keep HTTP headers.
    has_headers: bool,
}

/// Uploads what is new, boot blocks last, and returns how many files that was. It deletes nothing, so a client
/// that is halfway through an old release can finish it.
pub fn publish(site: &Path, destination: &str) -> Result<usize> {
    let apps = site::boot_blocks(site, "")?;
    ensure!(!apps.is_empty(), "{} holds no app\nMake one there with `picodesk pack`.", site.display());
    let _unchanging = Site::open(site)?;
    let destination =
        Destination::open(site, destination).with_context(|| format!("can't publish to {destination}"))?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(destination.receive(apps))
}

impl Destination {
    fn open(site: &Path, destination: &str) -> Result<Self> {
        let Some((scheme, rest)) = destination.split_once("://") else {
            std::fs::create_dir_all(destination)?;
            return Ok(Self {
                site: site.into(),
                store: Arc::new(LocalFileSystem::new_with_prefix(destination)?),
                has_headers: false,
            });
        };
        ensure!(scheme.eq_ignore_ascii_case("s3"), "it is neither a folder nor an s3:// URL");
        let is_set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        // Left to itself, the library would go looking for a cloud's metadata service.
        ensure!(
            is_set("AWS_ACCESS_KEY_ID") || is_set("AWS_WEB_IDENTITY_TOKEN_FILE"),
            "there are no credentials\nSet AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        );
        // It fails only if a provider is installed already.
        let _ = crate::tls_provider().install_default();
        let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        let retry = RetryConfig { max_retries: 4, ..RetryConfig::default() };
        // Only an endpoint that the user has named can be plain HTTP.
        let bucket = AmazonS3Builder::from_env()
            .with_bucket_name(bucket)
            .with_allow_http(true)
            .with_retry(retry)
            .build()?;
        Ok(Self { site: site.into(), store: Arc::new(PrefixStore::new(bucket, prefix)), has_headers: true })
    }

    async fn receive(&self, apps: Vec<String>) -> Result<usize> {
        let (mut pages, mut boot_blocks) = (Vec::new(), Vec::new());
        for app in apps {
            if self.is_new_release(&app).await? {
                pages.extend(
                    app.strip_suffix(".boot")
                        .map(|name| format!("{name}.html"))
                        .filter(|page| self.site.join(page).exists()),
                );
                boot_blocks.push(app);
            }
        }
        let mut present = HashMap::new();
        for folder in ["packs", "releases"] {
            let listed = self.store.list_with_delimiter(Some(&folder.into())).await?;
            present
                .extend(listed.objects.into_iter().map(|object| (object.location.to_string(), object.size)));
        }
        let mut unchanging: Vec<_> = site::needed_objects(&self.site)?
            .into_iter()
            .chain(site::boot_blocks(&self.site, "releases/")?)
            .collect();
        unchanging.retain(|path| {
            !self.site.join(path).metadata().is_ok_and(|local| present.get(path) == Some(&local.len()))
        });
        let count = unchanging.len() + pages.len() + boot_blocks.len();
        for stage in [unchanging, pages, boot_blocks] {
            self.upload_all(stage).await?;
        }
        Ok(count)
    }

    async fn is_new_release(&self, path: &str) -> Result<bool> {
        let live = match self.store.get(&path.into()).await {
            Err(object_store::Error::NotFound { .. }) => return Ok(true),
            found => found?.bytes().await?,
        };
        let local = std::fs::read(self.site.join(path))?;
        let (ours, theirs) = (
            BootBlock::parse(&local)?.0,
            BootBlock::parse(&live).with_context(|| format!("can't read the published {path}"))?.0,
        );
        if local != live && theirs.release >= ours.release {
            bail!(
                "{path} is published at release {}, so this release {} can't replace it\n\
                 Pack again with --previous, to follow on from the live site. Nothing was uploaded.",
                theirs.release,
                ours.release
            );
        }
        Ok(local != live)
    }

    async fn upload_all(&self, paths: Vec<String>) -> Result<()> {
        let mut uploads = JoinSet::new();
        for path in paths {
            if uploads.len() >= UPLOADS_AT_ONCE {
                uploads.join_next().await.transpose()?.transpose()?;
            }
            uploads.spawn(self.clone().upload(path));
        }
        uploads.join_all().await.into_iter().collect()
    }

    async fn upload(self, path: String) -> Result<()> {
        let bytes = std::fs::read(self.site.join(&path))
            .with_context(|| format!("can't read {}", self.site.join(&path).display()))?;
        let is_pack = path.strip_prefix("packs/").map(|name| blake3::hash(&bytes).to_hex().as_str() == name);
        ensure!(
            is_pack != Some(false),
            "{} is damaged\nPack the app again.",
            self.site.join(&path).display()
        );
        let lifetime = if is_pack.is_some() { "public, max-age=31536000, immutable" } else { "no-cache" };
        let kind =
            if path.ends_with(".html") { "text/html; charset=utf-8" } else { "application/octet-stream" };
        let headers = [(Attribute::CacheControl, lifetime), (Attribute::ContentType, kind)];
        let attributes: Attributes = headers.into_iter().filter(|_| self.has_headers).collect();
        let key = Key::from(path.as_str());
        let put =
            self.store.put_opts(&key, bytes.into(), PutOptions { attributes, ..PutOptions::default() }).await;
        put.map(drop).with_context(|| format!("can't upload {path}"))
    }
}
