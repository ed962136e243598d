//! Remembers what a module's file was compiled to, so that a file which hasn't changed needn't be read again.

use blake3::Hash;
use pico_image::Cpu;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// A file changed more recently than this could change again and keep its times, since those are coarse.
const SETTLING: Duration = Duration::from_secs(2);

/// What running a module takes.
#[derive(Debug, PartialEq, Eq)]
pub struct Summary {
    /// The name of the module's compiled code.
    pub code: Hash,
    /// The hash of the runtime that the code was compiled for.
    pub runtime: Hash,
    /// The digest of the boot block that names those two.
    pub boot: Hash,
    pub is_go: bool,
}

/// One of 256 symbolic links, whose text is a file's identity and then its summary. A new one replaces the old.
pub struct Memo {
    link: PathBuf,
    identity: String,
}

impl Memo {
    /// `None` if the module's times can't vouch for its contents. `compiler` describes the program that compiles it.
    pub fn new(
        folder: &Path,
        module: &Metadata,
        compiler: &Metadata,
        cpu: Cpu,
        now: SystemTime,
    ) -> Option<Self> {
        let changed = Duration::new(module.ctime().try_into().ok()?, module.ctime_nsec().try_into().ok()?);
        let age = now.duration_since(UNIX_EPOCH + changed).ok()?;
        if !module.is_file() || age <= SETTLING {
            return None;
        }
        let facts = format!("{} {} {cpu:?}", describe(module), describe(compiler));
        let identity = blake3::hash(facts.as_bytes()).to_string();
        Some(Self { link: folder.join(&identity[..2]), identity })
    }

    /// Where the boot block is kept. Another module with the same link may have replaced it.
    pub fn boot_path(&self) -> PathBuf {
        self.link.with_extension("boot")
    }

    pub fn read(&self) -> Option<Summary> {
        let text = fs::read_link(&self.link).ok()?;
        let mut words = text.to_str()?.strip_prefix(&self.identity)?.split_whitespace();
        Some(Summary {
            code: words.next()?.parse().ok()?,
            runtime: words.next()?.parse().ok()?,
            boot: words.next()?.parse().ok()?,
            is_go: words.next()?.parse().ok()?,
        })
    }

    pub fn write(&self, summary: &Summary) -> io::Result<()> {
        let Summary { code, runtime, boot, is_go } = summary;
        pico_profile::drafts::remove(&self.link)?;
        symlink(format!("{} {code} {runtime} {boot} {is_go}", self.identity), &self.link)
    }
}

/// All that tells one state of a file from another, short of reading it.
pub(super) fn describe(file: &Metadata) -> String {
    let modified = format!("{}.{}", file.mtime(), file.mtime_nsec());
    let changed = format!("{}.{}", file.ctime(), file.ctime_nsec());
    format!("{} {} {} {modified} {changed}", file.dev(), file.ino(), file.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn memo_of(folder: &Path, contents: &str, age: Duration) -> Option<Memo> {
        fs::write(folder.join("module"), contents).unwrap();
        let module = fs::metadata(folder.join("module")).unwrap();
        Memo::new(folder, &module, &module, Cpu::V2, SystemTime::now() + age)
    }

    #[test]
    fn a_file_that_has_just_changed_has_no_memo() {
        let folder = tempfile::tempdir().unwrap();
        assert!(memo_of(folder.path(), "new", Duration::ZERO).is_none());
    }

    #[test]
    fn a_memo_is_read_only_for_its_own_file() {
        let folder = tempfile::tempdir().unwrap();
        let memo = memo_of(folder.path(), "first", 2 * SETTLING).unwrap();
        let [code, runtime, boot] = [b"c", b"r", b"b"].map(|bytes| blake3::hash(bytes));
        let summary = Summary { code, runtime, boot, is_go: true };
        memo.write(&summary).unwrap();
        assert_eq!(memo.read(), Some(summary));
        let other = memo_of(folder.path(), "second", 2 * SETTLING).unwrap();
        assert_eq!(Memo { link: memo.link, ..other }.read(), None);
    }
}
