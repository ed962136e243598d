//! The part of the host's `/` that a local Linux program sees: programs, libraries and their public settings.

use crate::inode::{Identity, Inode};
use rustix::fs::{CWD, FileType};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// The names in a folder that are shown. A `*` at the end of one stands for any ending.
struct Selection {
    /// These are shown with all that lies under them.
    whole: &'static [&'static str],
    partly: &'static [(&'static str, Selection)],
}

const ALL: Selection = Selection { whole: &["*"], partly: &[] };
const ROOT: Selection = Selection { whole: &["usr", "bin", "sbin", "lib*"], partly: &[("etc", ETC)] };

/// Files that often hold a password or a proxy's address, such as `gitconfig`, `pip.conf` and `profile.d`, stay out.
const ETC: Selection = Selection {
    whole: &[
        // Finding libraries and programs
        "ld.so.*",
        "ld-musl-*",
        "alternatives",
        "shells",
        // What system this is
        "os-release",
        "lsb-release",
        "debian_version",
        // Time, language and paper
        "localtime",
        "timezone",
        "locale.alias",
        "papersize",
        // Tables of standard names
        "mime.types",
        "magic",
        "magic.mime",
        "protocols",
        "services",
        "rpc",
        "gai.conf",
        // Certificates, on Arch and Fedora
        "ca-certificates",
        "crypto-policies",
        // Terminals, fonts and documents
        "terminfo",
        "inputrc",
        "fonts",
        "groff",
        "manpath.config",
        "sgml",
        "xml",
        "texmf",
        "ImageMagick-*",
        // Languages and editors
        "python2*",
        "python3*",
        "perl",
        "java-*",
        "R",
        "vim",
        "vimrc",
        "nanorc",
        "emacs",
    ],
    partly: &[("ssl", TLS), ("pki", Selection { whole: &["ca-trust"], partly: &[("tls", TLS)] })],
};

const TLS: Selection = Selection { whole: &["certs", "cert.pem", "openssl.cnf"], partly: &[] };

#[derive(Clone, Copy)]
pub struct System {
    selection: &'static Selection,
    /// The user's home, which some systems put under `/usr`.
    home: Option<Identity>,
}

impl System {
    pub const NOTHING: Self = Self { selection: &Selection { whole: &[], partly: &[] }, home: None };

    pub fn root() -> Self {
        let home = std::env::home_dir().and_then(|home| Inode::at(CWD, home.join(".")).ok());
        // The home of an account such as `daemon` is one of the system's own folders.
        let home = home.filter(|home| home.owner != 0);
        Self { selection: &ROOT, home: home.map(|home| home.identity) }
    }

    /// What is shown under a name. `None` if the name itself is not.
    pub fn enter(self, name: &OsStr) -> Option<Self> {
        let matches = |pattern: &&str| match pattern.strip_suffix('*') {
            Some(start) => name.as_bytes().starts_with(start.as_bytes()),
            None => name == *pattern,
        };
        if self.selection.whole.iter().any(matches) {
            return Some(Self { selection: &ALL, ..self });
        }
        let (_, selection) = self.selection.partly.iter().find(|(pattern, _)| matches(pattern))?;
        Some(Self { selection, ..self })
    }

    /// Only what every user of the machine may read is shown, so that running as root shows no more.
    pub fn shows(&self, inode: &Inode) -> bool {
        const OTHERS_READ: u16 = 0o004;
        const OTHERS_SEARCH: u16 = 0o001;
        let needed = match inode.kind {
            FileType::RegularFile | FileType::Symlink => OTHERS_READ,
            FileType::Directory => OTHERS_READ | OTHERS_SEARCH,
            _ => return false,
        };
        inode.status.mode & needed == needed && self.home != Some(inode.identity)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_selected(path: &str) -> bool {
        path.split('/').try_fold(System::root(), |system, name| system.enter(name.as_ref())).is_some()
    }

    #[test]
    fn what_programs_need_is_selected() {
        for path in
            ["usr/bin/vim", "lib64/ld.so", "etc/ld.so.cache", "etc/ssl/certs/a.pem", "etc/python3.11/a"]
        {
            assert!(is_selected(path), "{path}");
        }
    }

    #[test]
    fn nothing_private_is_selected() {
        for path in ["root", "home", "var", "etc/shadow", "etc/ssh", "etc/ssl/private", "etc/pki/tls/private"]
        {
            assert!(!is_selected(path), "{path}");
        }
    }
}
