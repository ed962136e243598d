//! Where `publish` copies a site to: a folder, or an S3 bucket.

use crate::bucket::Bucket;
use crate::drafts::Drafts;
use crate::folder_name::{check_folder_name, looks_remote};
use crate::layout::{self, Found};
use anyhow::{Result, ensure};
use object_store::PutMode;
use std::path::Path;

pub enum Destination {
    Folder(Drafts),
    Bucket(Bucket),
}

impl Destination {
    pub fn open(text: &str) -> Result<Self> {
        match text.trim_start().split_once("://") {
            Some((scheme, location)) if scheme.eq_ignore_ascii_case("s3") => {
                Bucket::open(location.trim_end()).map(Self::Bucket)
            }
            _ => {
                ensure!(
                    !looks_remote(Path::new(text)),
                    "it is neither a folder on this machine nor an s3:// URL\n\
                     For another host, copy the site there yourself, with packs/ first: `rsync` can do that.\n\
                     For a folder here that really has that name, put ./ before it."
                );
                check_folder_name(Path::new(text))?;
                Drafts::open(Path::new(text)).map(Self::Folder)
            }
        }
    }

    /// Looks at a path other than a pack's.
    pub fn look(&self, path: &str) -> Result<Found> {
        match self {
            Self::Folder(drafts) => Found::in_folder(drafts.folder(), path),
            Self::Bucket(bucket) => bucket.look(path),
        }
    }

    /// `None` if the file isn't known to be there.
    pub fn size(&self, path: &str) -> Result<Option<u64>> {
        match self {
            Self::Folder(drafts) => {
                let metadata = drafts.folder().join(path).metadata().ok();
                Ok(metadata.filter(|metadata| metadata.is_file()).map(|metadata| metadata.len()))
            }
            Self::Bucket(bucket) => bucket.size(path),
        }
    }

    /// The names at the site's top.
    pub fn names(&self) -> Result<Vec<String>> {
        match self {
            Self::Folder(drafts) => Ok(layout::names_in(drafts.folder())?.into_iter().collect()),
            Self::Bucket(bucket) => bucket.names(),
        }
    }

    /// Returns false if the mode is `Create`, and the file exists. A folder, which hides nothing, ignores the mode.
    pub fn put(&self, path: &str, bytes: Vec<u8>, mode: PutMode) -> Result<bool> {
        match self {
            Self::Folder(drafts) => drafts.write(path, &bytes).map(|()| true),
            Self::Bucket(bucket) => bucket.put(path, bytes, mode),
        }
    }

    /// A folder shows nothing of what was put in it until now. A bucket shows each file at once.
    pub fn commit(&self) -> Result<()> {
        match self {
            Self::Folder(drafts) => drafts.commit(),
            Self::Bucket(_) => Ok(()),
        }
    }
}
