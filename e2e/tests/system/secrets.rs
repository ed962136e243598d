//! What `pack` publishes of an app's files, and what it keeps back.

use pico_e2e::process::{Ran, Run};
use pico_e2e::sandbox::{HOST, Sandbox};
use pico_e2e::{forge, noise};
use pico_image::Role;
use pico_image::listing::{Entry, Listing};
use pico_image::proof::LEAF;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::symlink;

/// A project in `app`, whose `files` are `app/files`. `settings` go in its `pico.toml`.
fn project(settings: &str, files: &[&str]) -> Sandbox {
    let sandbox = Sandbox::default();
    sandbox.tiny_source("app", &format!("files = 'files'\n{settings}"));
    fs::create_dir(sandbox.path("app/files")).unwrap();
    for path in files {
        sandbox.write(&format!("app/files/{path}"), format!("the text of {path}"));
    }
    sandbox
}

fn pack(sandbox: &Sandbox) -> Ran {
    pack_into(sandbox, "site")
}

fn pack_into(sandbox: &Sandbox, site: &str) -> Ran {
    sandbox.picodesk(["pack", "app", "--key", "key", "--host", HOST, "--out", site]).run()
}

/// Each file that anyone could download from a site.
fn contents(sandbox: &Sandbox, site: &str) -> BTreeMap<String, Vec<u8>> {
    let site = sandbox.path(site);
    let manifest = forge::manifest(&site, "app");
    let part = |role| manifest.part(role).map(|part| forge::contents(&site, part)).unwrap_or_default();
    let listing = part(Role::Listing);
    let listing = Listing::parse(&listing).unwrap();
    let bytes = part(Role::Files);
    listing.check(bytes.len() as u64).unwrap();
    let mut files = BTreeMap::new();
    let mut pending = vec![(String::new(), 0)];
    while let Some((folder, index)) = pending.pop() {
        match listing.get(index).unwrap() {
            (name, Entry::Folder(children)) => {
                pending.extend(children.map(|child| (format!("{folder}{name}/"), child)))
            }
            (name, Entry::File(range)) => {
                let path = format!("{}{name}", &folder[1..]);
                files.insert(path, bytes[range.start as usize..range.end as usize].to_vec());
            }
            (name, Entry::Symlink) => panic!("{name} was packed as a link"),
        }
    }
    files
}

/// Packs the project, and returns the paths that are published.
#[track_caller]
fn published(sandbox: &Sandbox) -> Vec<String> {
    pack(sandbox).succeeded();
    contents(sandbox, "site").into_keys().collect()
}

/// Checks that the project can't be packed while it has this file.
#[track_caller]
fn assert_refused(sandbox: &Sandbox, name: &str, bytes: impl AsRef<[u8]>) {
    let file = sandbox.write(&format!("app/files/{name}"), bytes);
    pack(sandbox).refused(name);
    assert!(!sandbox.path("site").exists());
    fs::remove_file(file).unwrap();
}

fn utf16(bytes: &[u8]) -> Vec<u8> {
    format!("\u{feff}{}", String::from_utf8_lossy(bytes)).encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn hidden_files_are_left_out() {
    let sandbox = project("", &["a.txt", ".env", "deep/.npmrc", "deep/b.txt", ".ssh/config", "Thumbs.db"]);
    assert_eq!(published(&sandbox), ["a.txt", "deep/b.txt"]);
}

#[test]
fn version_control_is_left_out() {
    let bare = ["old.git/HEAD", "old.git/objects/ab", "old.git/refs/main"];
    let sandbox =
        project("", &[&["a.txt", ".git/config", "lib/.git", "CVS/Root", "_darcs/x"], &bare[..]].concat());
    assert_eq!(published(&sandbox), ["a.txt"]);
}

#[test]
fn what_is_left_out_is_said() {
    let said = pack(&project("exclude = ['*.map']", &["a.map", ".env", ".git/config"])).stderr;
    for line in ["left out (version control): .git/", "left out (hidden): .env", "left out (excluded): a.map"]
    {
        assert!(said.contains(line), "{said}");
    }
}

#[test]
fn private_key_is_refused_under_any_name() {
    let sandbox = project("", &[]);
    let pem = String::from_utf8(sandbox.read("tls.key")).unwrap();
    assert_refused(&sandbox, "plain.txt", &pem);
    assert_refused(&sandbox, "bundle.pem", [sandbox.read("tls.pem"), sandbox.read("tls.key")].concat());
    assert_refused(&sandbox, "account.json", serde_json::json!({ "private_key": pem }).to_string());
    assert_refused(&sandbox, "values.yaml", format!("key: |\r\n  {}", pem.replace('\n', "\r\n  ")));
    assert_refused(&sandbox, "windows.txt", utf16(pem.as_bytes()));
    assert_refused(
        &sandbox,
        "binary.der",
        PrivateKeyDer::from_pem_slice(pem.as_bytes()).unwrap().secret_der(),
    );
    assert_refused(&sandbox, "backup.tar", [noise(1, 1 << 20), pem.into_bytes()].concat());
}

#[test]
fn credential_is_refused_by_its_name() {
    let sandbox = project("", &[]);
    for name in ["id_ed25519", "signing.P12", "master.key", "prod.env", "credentials.json"] {
        assert_refused(&sandbox, name, "contents that tell nothing");
    }
}

#[test]
fn picodesk_key_is_refused_even_if_included() {
    let sandbox = project("include = ['*']", &[]);
    let key = sandbox.read("key");
    assert_refused(&sandbox, "ci.yml", [b"env:\n  PICODESK_KEY: ", &key[..]].concat());
    assert_refused(&sandbox, "windows.txt", utf16(&key));
    sandbox.picodesk(["cache", "stats"]).run().succeeded();
    assert_refused(&sandbox, "copy", sandbox.read("home/host.key"));
}

#[test]
fn picodesk_key_in_the_module_is_refused() {
    let sandbox = project("", &[]);
    let key = String::from_utf8(sandbox.read("key")).unwrap();
    let module = format!(r#"(module (memory 1) (data (i32.const 0) {key:?}) (func (export "_start")))"#);
    sandbox.write("app/app.wasm", wat::parse_str(module).unwrap());
    pack(&sandbox).refused("holds a publisher key");
}

#[test]
fn public_files_raise_no_alarm() {
    let sandbox = project("", &["id_rsa.pub", "credits.txt", "keys.json"]);
    let certificate = sandbox.read("tls.pem");
    sandbox.write("app/files/ca.der", CertificateDer::from_pem_slice(&certificate).unwrap());
    sandbox.write("app/files/ca.pem", certificate);
    sandbox.write("app/files/public.key", rcgen::KeyPair::generate().unwrap().public_key_pem());
    sandbox.write("app/files/parser.py", "LABEL = '-----BEGIN RSA PRIVATE KEY-----'\n");
    sandbox.write("app/files/sky.env", noise(1, 100_000));
    assert_eq!(published(&sandbox).len(), 8);
}

#[test]
fn exclude_follows_gitignore() {
    let files = ["a.map", "b/c.map", "b/keep.map", "b/top", "top", "drafts/x", "b/drafts", "old/y", "id_rsa"];
    let sandbox = project("exclude = ['*.map', '!keep.map', '/top', 'drafts/', ' ./old ', 'id_rsa']", &files);
    assert_eq!(published(&sandbox), ["b/drafts", "b/keep.map", "b/top"]);
}

#[test]
fn pattern_with_a_windows_separator_is_refused() {
    pack(&project(r"exclude = ['private\notes']", &["private/notes"])).refused("has a backslash");
}

#[test]
fn include_packs_what_would_be_left_out() {
    let files = [".well-known/a", ".config/app.toml", ".config/other", ".env", "a.map", "b.map"];
    let sandbox =
        project("exclude = ['*.map']\ninclude = ['.well-known', '.config/app.toml', 'b.map']", &files);
    assert_eq!(published(&sandbox), [".config/app.toml", ".well-known/a", "b.map"]);
}

#[test]
fn include_packs_what_would_be_refused() {
    let sandbox = project("include = ['demo.key', 'examples/']", &["demo.key", "examples/id_rsa"]);
    assert_eq!(published(&sandbox), ["demo.key", "examples/id_rsa"]);
}

#[test]
fn including_a_hidden_folder_lets_no_key_through() {
    let sandbox = project("include = ['.well-known']", &[]);
    assert_refused(&sandbox, ".well-known/account", sandbox.read("tls.key"));
}

#[test]
fn link_to_a_hidden_file_is_refused() {
    let sandbox = project("", &[".env"]);
    symlink(".env", sandbox.path("app/files/settings")).unwrap();
    pack(&sandbox).refused("which is left out");
}

#[test]
fn link_out_of_the_files_is_packed_only_if_included() {
    let sandbox = project("include = ['shared']", &[]);
    sandbox.write("elsewhere/font", "glyphs");
    symlink("../../elsewhere", sandbox.path("app/files/shared")).unwrap();
    assert_eq!(published(&sandbox), ["shared/font"]);
    symlink("../../elsewhere", sandbox.path("app/files/other")).unwrap();
    pack(&sandbox).refused("leads out of the app's files");
}

#[test]
fn link_in_a_circle_is_named() {
    let sandbox = project("", &["deep/a"]);
    symlink("..", sandbox.path("app/files/deep/up")).unwrap();
    pack(&sandbox).refused("up is a link to a folder that it is inside");
}

#[test]
fn site_is_never_packed_into_itself() {
    for site in ["app/site", "app"] {
        let sandbox = Sandbox::default();
        sandbox.tiny_source("app", "files = '.'");
        pack_into(&sandbox, site).succeeded();
        sandbox.picodesk(["publish", site, "app/live"]).run().succeeded();
        pack_into(&sandbox, site).succeeded();
        assert_eq!(contents(&sandbox, site).into_keys().collect::<Vec<_>>(), ["app.wasm", "pico.toml"]);
    }
}

#[test]
fn list_prints_each_file_with_its_size() {
    let sandbox = project("", &["a", "b/c d", ".env"]);
    let listing = sandbox.picodesk(["pack", "app", "--list"]).run().text();
    let module = format!("{}  app.wasm (the module)", sandbox.read("app/app.wasm").len());
    assert_eq!(listing.lines().map(str::trim).collect::<Vec<_>>(), [&module, "13  a", "17  b/c d"]);
}

#[test]
fn list_writes_nothing() {
    let sandbox = project("", &["a"]);
    let mut command = sandbox.picodesk(["--json", "pack", "app", "--key", "key", "--host", HOST]);
    assert_eq!(command.args(["--out", "site", "--list"]).run().json()["files"][0]["path"], "a");
    assert!(!sandbox.path("site").exists() && !sandbox.path("home").exists());
}

#[test]
fn files_past_the_limit_are_refused_before_any_is_read() {
    for (sizes, cause) in
        [(&[(4 << 30) + 1][..], "big0 is larger"), (&[3 << 30, 2 << 30], "together are larger")]
    {
        let sandbox = project("", &[]);
        // Reading this first file would give another error.
        sandbox.write("app/files/a", sandbox.read("key"));
        for (index, size) in sizes.iter().enumerate() {
            File::create(sandbox.path(&format!("app/files/big{index}"))).unwrap().set_len(*size).unwrap();
        }
        pack(&sandbox).refused(cause);
    }
}

#[test]
fn on_demand_files_share_no_run_with_the_others() {
    let sandbox = project("on_demand = ['fonts/']", &["a", "fonts/large", "z"]);
    pack(&sandbox).succeeded();
    for (path, bytes) in contents(&sandbox, "site") {
        assert_eq!(bytes, format!("the text of {path}").as_bytes());
    }
    let manifest = forge::manifest(&sandbox.path("site"), "app");
    assert_eq!(manifest.on_demand_start, Some(LEAF));
    let recipe = forge::recipe(&sandbox.path("site"), manifest.part(Role::Files).unwrap());
    assert_eq!(recipe.runs.last().unwrap().chunks, 1);
    assert_eq!(recipe.chunks.last().unwrap().hash, *blake3::hash(b"the text of fonts/large").as_bytes());
}
