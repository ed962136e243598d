//! A machine whose apt sources name a small signed repository, served on loopback.

use crate::image::Image;
use crate::openpgp::{self, Key};
use pico_e2e::origin::Origin;
use pico_e2e::process::{Ran, Run};
use pico_e2e::sandbox::{HOST, Sandbox};
use ring::digest::{SHA256, digest};
use std::process::Command;
use tar::EntryType;

pub const SUITE: &str = "plain";
/// The time of every file in a package.
pub const MODIFIED: u64 = 1_700_000_000;

/// A package, as it is being made.
#[derive(Clone)]
pub struct Deb {
    name: String,
    version: String,
    fields: String,
    scripts: Vec<u8>,
    data: Vec<u8>,
    /// The whole file, if another tool has made it.
    built: Option<Vec<u8>>,
}

/// A package that has only its copyright file. `fields` are lines such as `Depends: a | b`.
pub fn deb(name: &str, version: &str, fields: &[&str]) -> Deb {
    let deb = Deb {
        name: name.into(),
        version: version.into(),
        fields: fields.iter().map(|field| format!("{field}\n")).collect(),
        scripts: Vec::new(),
        data: Vec::new(),
        built: None,
    };
    deb.file(&format!("usr/share/doc/{name}/copyright"), version)
}

/// The package `app`, with the program of that name.
pub fn app(fields: &[&str]) -> Deb {
    deb("app", "1", fields).program("usr/bin/app")
}

impl Deb {
    pub fn file(self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        self.member(EntryType::Regular, path, 0o644, contents.as_ref())
    }

    /// It holds its package's name.
    pub fn program(self, path: &str) -> Self {
        let name = self.name.clone();
        self.member(EntryType::Regular, path, 0o755, name.as_bytes())
    }

    pub fn link(self, path: &str, target: &str) -> Self {
        self.member(EntryType::Symlink, path, 0o777, target.as_bytes())
    }

    /// `contents` is the target, for a link. The path goes into the archive unchecked.
    pub fn member(mut self, kind: EntryType, path: &str, mode: u32, contents: &[u8]) -> Self {
        self.data.extend(tar_member(kind, path, mode, contents));
        self
    }

    pub fn script(mut self, name: &str, text: &str) -> Self {
        self.scripts.extend(tar_member(EntryType::Regular, name, 0o755, text.as_bytes()));
        self
    }

    pub fn built_as(self, file: Vec<u8>) -> Self {
        Self { built: Some(file), ..self }
    }

    pub fn control(&self) -> String {
        format!("Package: {}\nVersion: {}\nArchitecture: amd64\n{}", self.name, self.version, self.fields)
    }

    fn bytes(&self) -> Vec<u8> {
        let control = tar_member(EntryType::Regular, "control", 0o644, self.control().as_bytes());
        let end = [0; 1024];
        let mut archive = ar::Builder::new(Vec::new());
        for (name, contents) in [
            ("debian-binary", b"2.0\n".to_vec()),
            ("control.tar", [&control[..], &self.scripts, &end].concat()),
            ("data.tar", [&self.data[..], &end].concat()),
        ] {
            archive.append(&ar::Header::new(name.into(), contents.len() as u64), &contents[..]).unwrap();
        }
        self.built.clone().unwrap_or(archive.into_inner().unwrap())
    }
}

fn tar_member(kind: EntryType, path: &str, mode: u32, contents: &[u8]) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    let name = format!("./{path}");
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    let mut body = contents.to_vec();
    if kind != EntryType::Regular {
        header.as_old_mut().linkname[..contents.len()].copy_from_slice(contents);
        body.clear();
    }
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_mtime(MODIFIED);
    header.set_size(body.len() as u64);
    header.set_cksum();
    body.resize(body.len().next_multiple_of(512), 0);
    [&header.as_bytes()[..], &body].concat()
}

fn sha256(bytes: &[u8]) -> String {
    digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

pub struct Machine {
    pub sandbox: Sandbox,
    pub mirror: Origin,
    pub key: Key,
}

impl Machine {
    /// It has the project `app`, which lists the package `app`.
    pub fn with(packages: &[Deb]) -> Self {
        let sandbox = Sandbox::default();
        let mirror = Origin::serve_folder(&sandbox, "mirror");
        let key = Key::new(1);
        sandbox.write("apt/trusted.gpg.d/archive.asc", key.armoured_keyring());
        sandbox.write("apt/sources.list", format!("# A comment\ndeb {} {SUITE} main\n", mirror.url));
        let machine = Self { sandbox, mirror, key };
        machine.configure_apt("");
        machine.offer(SUITE, packages);
        machine.project("packages = ['app']");
        machine
    }

    pub fn configure_apt(&self, more: &str) {
        self.sandbox
            .write("apt.conf", format!("Dir::Etc \"{}\";\n{more}", self.sandbox.path("apt").display()));
    }

    /// Replaces a suite's list of packages. Those of the old list stay in the mirror.
    pub fn offer(&self, suite: &str, packages: &[Deb]) {
        let mut index = String::new();
        for package in packages {
            let path = format!("pool/{}_{}.deb", package.name, package.version);
            let bytes = package.bytes();
            index += &package.control();
            index += &format!("Filename: {path}\nSize: {}\nSHA256: {}\n\n", bytes.len(), sha256(&bytes));
            self.sandbox.write(&format!("mirror/{path}"), bytes);
        }
        self.sandbox.write(&format!("mirror/dists/{suite}/main/binary-amd64/Packages"), index);
        self.sign(suite, &format!("Codename: {suite}\n"), &[&self.key]);
    }

    /// Writes a suite's `InRelease`, with these fields.
    pub fn sign(&self, suite: &str, fields: &str, keys: &[&Key]) {
        let path = "main/binary-amd64/Packages";
        let index = self.sandbox.read(&format!("mirror/dists/{suite}/{path}"));
        let release =
            format!("Origin: Debian\n{fields}SHA256:\n {} {} {path}\n", sha256(&index), index.len());
        self.sandbox.write(&format!("mirror/dists/{suite}/InRelease"), openpgp::clear_sign(&release, keys));
    }

    /// Gives the project `app` this table `[linux]`.
    pub fn project(&self, linux: &str) {
        self.sandbox.write("app/pico.toml", format!("name = 'app'\n[linux]\n{linux}\n"));
    }

    pub fn picodesk(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.picodesk(arguments);
        command.env("APT_CONFIG", self.sandbox.path("apt.conf"));
        command.env("SSL_CERT_FILE", self.sandbox.path("tls.pem"));
        command
    }

    pub fn try_pack(&self, project: &str) -> Ran {
        self.picodesk(&["pack", project, "--fast", "--key", "key", "--host", HOST, "--out", "site"]).run()
    }

    #[track_caller]
    pub fn pack(&self) -> Image {
        self.try_pack("app").succeeded();
        Image::read(&self.sandbox, "app")
    }

    /// Checks that packing `app` fails for this cause, and writes neither a site nor a lock.
    #[track_caller]
    pub fn refuses(&self, cause: &str) {
        let lock = || std::fs::read(self.sandbox.path("app/pico.lock")).ok();
        let before = lock();
        self.try_pack("app").refused(cause);
        assert!(!self.sandbox.path("site").exists());
        assert_eq!(lock(), before);
    }

    /// `NAME VERSION` for each package that `picodesk lock` pins.
    #[track_caller]
    pub fn pins(&self) -> Vec<String> {
        self.picodesk(&["lock", "app"]).run().succeeded();
        let lock = String::from_utf8(self.sandbox.read("app/pico.lock")).unwrap();
        let values = |key: &'static str| {
            lock.lines().filter_map(move |line| Some(line.strip_prefix(key)?.trim_matches('"')))
        };
        values("name = ")
            .zip(values("version = "))
            .map(|(name, version)| format!("{name} {version}"))
            .collect()
    }
}
