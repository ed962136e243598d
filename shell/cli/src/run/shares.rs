//! The folders of `--dir` and `--dir-ro`, and what the program calls them.

use anyhow::{Context, Result};
use pico_files::SharedFolders;
use pico_profile::config::Setup;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

pub const NO_WORKING_FOLDER: &str = "can't tell which folder this command was started in";

pub struct Share {
    pub host: PathBuf,
    pub guest: PathBuf,
    /// Whether the user gave the guest's name.
    pub is_named: bool,
    pub writable: bool,
}

impl Share {
    /// Reads `HOST` or `HOST::GUEST`.
    pub fn parse(option: &OsStr, writable: bool) -> Self {
        let bytes = option.as_bytes();
        let path = |bytes: &[u8]| PathBuf::from(OsStr::from_bytes(bytes));
        match bytes.windows(2).position(|pair| pair == b"::") {
            Some(at) => {
                Self { host: path(&bytes[..at]), guest: path(&bytes[at + 2..]), is_named: true, writable }
            }
            None => Self { host: path(bytes), guest: path(bytes), is_named: false, writable },
        }
    }

    /// A folder that is a Linux program's read-only `/`.
    pub fn root(host: &Path) -> Self {
        Self { host: host.into(), guest: "/".into(), is_named: true, writable: false }
    }

    /// Reads the values of `--dir` and of `--dir-ro`.
    pub fn parse_all(writable: &[OsString], read_only: &[OsString]) -> Vec<Self> {
        let writable = writable.iter().map(|option| Self::parse(option, true));
        let read_only = read_only.iter().map(|option| Self::parse(option, false));
        writable.chain(read_only).collect()
    }

    pub fn keeps_its_name(&self) -> bool {
        self.host == self.guest
    }

    pub fn add_to(&self, folders: &mut SharedFolders) -> Result<()> {
        folders
            .share(&self.host, &self.guest, self.writable)
            .with_context(|| format!("can't share the folder {}", self.host.display()))
    }
}

/// Gives a Go program the user's working folder, by adding `PWD` to its environment and making every name absolute.
///
/// WASI has no working folder, so each language's library makes one up. That of C and Rust matches a relative path
/// against the relative names of the shared folders. Go's joins it to `PWD`, or else to the first folder's name, and
/// matches the result as text.
pub fn set_go_working_folder(shares: &mut [Share], environment: &mut Vec<OsString>) -> Result<()> {
    let here = std::env::current_dir();
    let holds_here = |share: &Share| here.as_ref().is_ok_and(|here| here.starts_with(&share.guest));
    if !shares.iter().any(|share| share.guest.is_relative() || share.keeps_its_name() && holds_here(share)) {
        return Ok(());
    }
    let working_folder = match value_of(environment, "PWD") {
        Some(given) => Path::new("/").join(given),
        None => {
            let here = here.context(NO_WORKING_FOLDER)?;
            environment.push([OsStr::new("PWD="), here.as_os_str()].into_iter().collect());
            here
        }
    };
    let names: Vec<PathBuf> =
        shares.iter().map(|share| join_as_text(&working_folder, &share.guest)).collect();
    let true_names: Vec<&PathBuf> = names
        .iter()
        .zip(&*shares)
        .filter(|(_, share)| share.keeps_its_name())
        .map(|(name, _)| name)
        .collect();
    for (share, name) in shares.iter_mut().zip(&names) {
        // Go would look for `output.txt` in a shared folder named `out`, unless that name ends with a slash. The
        // folder itself is then found through the one that it lies in.
        let is_nested = true_names.iter().any(|&outer| outer != name && name.starts_with(outer));
        share.guest = if is_nested && share.keeps_its_name() { name.join("") } else { name.clone() };
    }
    Ok(())
}

/// The last value that a variable is given.
pub fn value_of<'a>(environment: &'a [OsString], name: &str) -> Option<&'a OsStr> {
    let mut variables = environment.iter().rev().map(|variable| variable.as_bytes());
    let value = variables.find_map(|variable| variable.strip_prefix(name.as_bytes())?.strip_prefix(b"="));
    value.map(OsStr::from_bytes)
}

/// Drops a name for each `..`, without looking at the disk. Go does the same.
pub fn join_as_text(folder: &Path, path: &Path) -> PathBuf {
    let mut joined = PathBuf::new();
    for component in folder.join(path).components() {
        match component {
            Component::ParentDir => _ = joined.pop(),
            _ => joined.push(component),
        }
    }
    joined
}

/// `None` if there are none to open.
pub fn open(setup: &Setup, shares: &[Share]) -> Result<Option<SharedFolders>> {
    if shares.is_empty() {
        return Ok(None);
    }
    let mut folders = SharedFolders::without(pico_shell_services::files::private_paths(setup));
    for share in shares {
        share.add_to(&mut folders)?;
    }
    Ok(Some(folders))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_split_at_its_first_two_colons() {
        let share = Share::parse(OsStr::new("a:b::/c::d"), true);
        assert_eq!([share.host, share.guest], ["a:b", "/c::d"].map(PathBuf::from));
    }

    #[test]
    fn go_gets_absolute_names_from_the_given_working_folder() {
        let mut shares = [".", "out", "../in"].map(|option| Share::parse(OsStr::new(option), true));
        set_go_working_folder(&mut shares, &mut vec!["PWD=/home/work".into()]).unwrap();
        assert_eq!(
            shares.map(|share| share.guest.into_os_string()),
            ["/home/work", "/home/work/out/", "/home/in"]
        );
    }
}
