//! Zones, signed by BIND's tools.

use pico_e2e::process::{Run, server};
use std::fs;
use std::path::Path;
use tempfile::TempDir;

pub const NSEC: &[&str] = &[];
pub const NSEC3: &[&str] = &["-3", "c0ffee", "-H", "5"];
pub const OPT_OUT: &[&str] = &["-3", "-", "-A"];
pub const EXPIRED: &[&str] = &["-s", "20200101000000", "-e", "20200301000000"];
/// Two years from now, in seconds.
pub const EARLY: &[&str] = &["-s", "+63072000", "-e", "+64072000"];

/// A key that any zone may use, since making RSA keys is slow.
pub struct Key {
    /// What follows the zone's name in the names of its files.
    suffix: String,
    /// What follows the zone's name in its DNSKEY record.
    public: String,
    private: Vec<u8>,
}

impl Key {
    pub fn zsk(algorithm: &str) -> Self {
        Self::generate(algorithm, &[])
    }

    pub fn ksk(algorithm: &str) -> Self {
        Self::generate(algorithm, &["-f", "KSK"])
    }

    /// `algorithm` may end in options.
    fn generate(algorithm: &str, flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let algorithm: Vec<_> = algorithm.split(' ').collect();
        let stem =
            tool(folder.path(), "dnssec-keygen", &[&["-q", "-a"], &algorithm[..], flags, &["."]].concat());
        let read = |ending: &str| fs::read_to_string(folder.path().join(format!("{stem}.{ending}"))).unwrap();
        let public = read("key").lines().last().unwrap()[1..].into();
        Self { suffix: stem["K.".len()..].into(), public, private: read("private").into() }
    }

    pub fn dnskey(&self, zone: &str) -> String {
        format!("{zone}{}\n", self.public)
    }

    pub fn ds(&self, zone: &str, digest: &str) -> String {
        let folder = TempDir::new().unwrap();
        tool(folder.path(), "dnssec-dsfromkey", &["-a", digest, &self.write(folder.path(), zone)]) + "\n"
    }

    fn write(&self, folder: &Path, zone: &str) -> String {
        let stem = format!("K{zone}{}", self.suffix);
        fs::write(folder.join(format!("{stem}.key")), self.dnskey(zone)).unwrap();
        fs::write(folder.join(format!("{stem}.private")), &self.private).unwrap();
        stem
    }
}

#[derive(Clone)]
pub struct Zone {
    /// With its final dot.
    pub name: String,
    /// Once signed, it has one whole record on each line.
    pub text: String,
    /// What its parent says of its keys.
    pub ds: String,
}

impl Zone {
    /// Unsigned, with these lines and a delegation to each child.
    pub fn new(name: &str, lines: &str, children: &[Self]) -> Self {
        let delegation = |child: &Self| format!("{} NS {}\n{}", child.name, child.server(), child.ds);
        let mut zone = Self { name: name.into(), text: String::new(), ds: String::new() };
        zone.text = format!(
            "$TTL 60\n@ SOA {0} hostmaster. 1 60 60 60 60\n@ NS {0}\n{lines}\n{1}",
            zone.server(),
            children.iter().map(delegation).collect::<String>()
        );
        zone
    }

    /// 0 for the root, 1 for a top-level domain, and 2 for a domain. Each level has a server of its own.
    pub fn level(&self) -> usize {
        self.name.split('.').filter(|label| !label.is_empty()).count()
    }

    fn server(&self) -> String {
        format!("level{}.", self.level())
    }

    /// Lists the keys, signs with them all, and has the parent vouch for the first.
    pub fn signed(self, keys: &[&Key], options: &[&str]) -> Self {
        self.listing(keys).signed_by(keys, options).vouched(&keys[..1])
    }

    pub fn listing(mut self, keys: &[&Key]) -> Self {
        self.text.extend(keys.iter().map(|key| key.dnskey(&self.name)));
        self
    }

    /// A KSK signs the list of keys and a ZSK the rest; a key on its own signs both.
    pub fn signed_by(mut self, keys: &[&Key], options: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("zone"), &self.text).unwrap();
        let files: Vec<_> = keys.iter().map(|key| key.write(folder.path(), &self.name)).collect();
        let files: Vec<_> = files.iter().map(String::as_str).collect();
        let roles = if keys.len() == 1 { "-z" } else { "-x" };
        let fixed = ["-qP", "-n", "1", "-O", "full", "-f", "-", roles, "-o", &self.name, "zone"];
        let signed = tool(folder.path(), "dnssec-signzone", &[options, &fixed, &files].concat());
        let line = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n";
        self.text = signed.lines().map(line).collect();
        self
    }

    pub fn vouched(mut self, keys: &[&Key]) -> Self {
        self.ds = keys.iter().map(|key| key.ds(&self.name, "SHA-256")).collect();
        self
    }

    /// Drops the signed records whose owner starts with `owner`, and whose type and data start with `kind`.
    pub fn without(mut self, owner: &str, kind: &str) -> Self {
        let kept: String = self.lines(owner, kind, false);
        assert_ne!(kept, self.text, "{} has no {owner} {kind}", self.name);
        self.text = kept;
        self
    }

    /// Takes such records from another signing of the same zone, in place of its own.
    pub fn borrowing(self, other: &Self, owner: &str, kind: &str) -> Self {
        self.without(owner, kind).with(&other.lines(owner, kind, true))
    }

    pub fn with(mut self, lines: &str) -> Self {
        self.text += lines;
        self
    }

    pub fn replacing(mut self, old: &str, new: &str) -> Self {
        assert!(self.text.contains(old), "{} has no {old}", self.name);
        self.text = self.text.replace(old, new);
        self
    }

    pub fn lines(&self, owner: &str, kind: &str, matching: bool) -> String {
        let matches = |line: &str| line.starts_with(owner) && line.contains(&format!(" IN {kind}"));
        self.text.split_inclusive('\n').filter(|line| matches(line) == matching).collect()
    }
}

fn tool(folder: &Path, name: &str, arguments: &[&str]) -> String {
    server(name).args(arguments).current_dir(folder).run().text()
}
