//! The cache of packages: a folder of downloads, decompressed so that their files can be read in place.
//!
//! Each file is named by the hash that it was checked against, and ends with a checksum of its own. So one that a
//! crash or a disk has damaged is fetched again, and never packed. Any number of commands may share the folder.

use crate::root::Bytes;
use anyhow::{Context, Result, bail, ensure};
use pico_image::MAX_PART;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const DRAFT_PREFIX: &str = ".picodesk-draft-";
/// A file that has not been used for this long is removed.
const LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Clone, Copy)]
pub enum Item {
    Index,
    /// A package's `control.tar`.
    Control,
    /// A package's `data.tar`.
    Data,
    /// The archive that `caches.sh` made for a root.
    Caches,
}

/// In the order of [`Item`].
const EXTENSIONS: [&str; 4] = ["pico-index", "pico-control", "pico-data", "pico-caches"];

pub struct Store {
    folder: PathBuf,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).with_context(|| format!("can't make the folder {}", folder.display()))?;
        Ok(Self { folder: folder.into() })
    }

    /// An empty file with no name.
    pub fn scratch(&self) -> Result<File> {
        tempfile::tempfile_in(&self.folder).with_context(|| self.cannot_write())
    }

    /// `hash` must be in hexadecimal.
    pub fn get(&self, hash: &str, item: Item) -> Option<Bytes> {
        let path = self.path(hash, item);
        let file = File::open(&path).ok()?;
        if let Err(error) = file.set_modified(SystemTime::now()) {
            log::debug!("can't note the use of {}: {error}", path.display());
        }
        let checked = without_checksum(file, hash);
        checked.inspect_err(|error| log::warn!("{} will be made again: {error}", path.display())).ok()
    }

    /// Keeps all that `contents` gives.
    pub fn put(&self, hash: &str, item: Item, contents: &mut dyn Read) -> Result<Bytes> {
        let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(&self.folder);
        let mut draft = draft.with_context(|| self.cannot_write())?;
        let mut hasher = blake3::Hasher::new_derive_key(hash);
        let mut buffer = vec![0; 256 << 10];
        while let count @ 1.. = contents.read(&mut buffer).context("can't decompress it")? {
            hasher.update(&buffer[..count]);
            ensure!(hasher.count() <= MAX_PART, "it unpacks to more than the limit of 4 GiB");
            draft.write_all(&buffer[..count]).with_context(|| self.cannot_write())?;
        }
        draft.write_all(hasher.finalize().as_bytes()).with_context(|| self.cannot_write())?;
        let file = draft.persist(self.path(hash, item)).with_context(|| self.cannot_write())?;
        Ok(Bytes { size: hasher.count(), ..Bytes::whole(file)? })
    }

    /// Removes what has long been unused. Files that aren't the cache's own stay.
    pub fn prune(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
            let is_ours = name.starts_with(DRAFT_PREFIX) || EXTENSIONS.contains(&extension);
            let modified = entry.metadata().and_then(|metadata| metadata.modified());
            let is_old = modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LIFETIME));
            if is_ours
                && is_old
                && let Err(error) = fs::remove_file(entry.path())
            {
                log::warn!("can't remove {}: {error}", entry.path().display());
            }
        }
    }

    fn path(&self, hash: &str, item: Item) -> PathBuf {
        self.folder.join(format!("{hash}.{}", EXTENSIONS[item as usize]))
    }

    fn cannot_write(&self) -> String {
        format!("can't write to the folder {}", self.folder.display())
    }
}

fn without_checksum(file: File, hash: &str) -> Result<Bytes> {
    let whole = Bytes::whole(file)?;
    let size = whole.size.checked_sub(blake3::OUT_LEN as u64).context("it is cut short")?;
    let mut hasher = blake3::Hasher::new_derive_key(hash);
    let mut buffer = vec![0; size.min(256 << 10) as usize];
    while hasher.count() < size {
        let count = buffer.len().min((size - hasher.count()) as usize);
        whole.read_at(hasher.count(), &mut buffer[..count])?;
        hasher.update(&buffer[..count]);
    }
    let mut checksum = [0; blake3::OUT_LEN];
    whole.read_at(size, &mut checksum)?;
    ensure!(hasher.finalize() == checksum, "it is damaged");
    Ok(Bytes { size, ..whole })
}

/// Decompresses a file in the way that its name says.
pub fn decompress<'a>(name: &str, file: &'a mut dyn Read) -> Result<Box<dyn Read + 'a>> {
    let file = io::BufReader::with_capacity(64 << 10, file);
    Ok(match name.rsplit_once('.').map(|(_, extension)| extension) {
        None | Some("tar") => Box::new(file),
        Some("xz") => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(file)),
        Some("gz") => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        Some("zst") => Box::new(zstd::Decoder::with_buffer(file)?),
        Some(_) => bail!("{name} is compressed in a way that Picodesk can't read"),
    })
}

pub fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}
