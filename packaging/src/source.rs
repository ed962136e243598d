//! What a publisher hands to `pack`: a module, or a folder with `pico.toml`.

use anyhow::{Context, Result, bail, ensure};
use pico_image::MAX_PART;
use pico_image::listing::{self, MAX_DEPTH, MAX_ENTRIES, Node};
use pico_names::AppName;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

const MAX_ICON: u64 = 256 << 10;

#[derive(Default, serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    name: String,
    title: Option<String>,
    icon: Option<String>,
    module: Option<String>,
    files: Option<String>,
}

pub struct Source {
    pub name: AppName,
    pub title: String,
    /// A PNG file's bytes.
    pub icon: Option<Vec<u8>>,
    pub module: PathBuf,
    pub wasm: Vec<u8>,
    pub files: Files,
}

/// An app's `/app`. All empty if it has none.
#[derive(Default)]
pub struct Files {
    pub listing: Vec<u8>,
    pub contents: Vec<u8>,
    /// The length of each file in `contents`.
    pub lengths: Vec<usize>,
}

impl Source {
    /// `name` overrides the one that the source gives.
    pub fn load(path: &Path, name: Option<AppName>) -> Result<Self> {
        let is_description = path.file_name().is_some_and(|name| name == "pico.toml");
        let (folder, description, module) = if path.is_dir() || is_description {
            let file = if is_description { path.to_owned() } else { path.join("pico.toml") };
            let description: Description = toml::from_str(&crate::read_text(&file)?)
                .with_context(|| format!("{} has a mistake", file.display()))?;
            let folder = file.parent().unwrap_or(path).to_owned();
            let module = within(
                &folder,
                &description.module.clone().unwrap_or(format!("{}.wasm", description.name.trim())),
            );
            (folder, description, module)
        } else {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            (PathBuf::new(), Description { name, ..Description::default() }, path.to_owned())
        };
        let wasm = read(&module, MAX_PART)?;
        let name = name.map_or_else(
            || description.name.parse().context("the app needs another name, which --name can give"),
            Ok,
        )?;
        let title = description.title.unwrap_or_else(|| name.to_string());
        ensure!(title.len() <= 256, "the title is longer than the limit of 256 bytes");
        let icon = description.icon.map(|icon| read(&within(&folder, &icon), MAX_ICON)).transpose()?;
        ensure!(icon.as_ref().is_none_or(|icon| icon.starts_with(b"\x89PNG")), "the icon is not a PNG file");
        let files = description.files.map(|files| Files::gather(&within(&folder, &files))).transpose()?;
        Ok(Self { name, title, icon, module, wasm, files: files.unwrap_or_default() })
    }
}

impl Files {
    fn gather(folder: &Path) -> Result<Self> {
        let top =
            folder.canonicalize().with_context(|| format!("can't read the folder {}", folder.display()))?;
        ensure!(top.is_dir(), "`files` must name a folder, and {} is not one", folder.display());
        let mut files = Self::default();
        let tree = files.walk(&top, &top, 0, &mut 0)?;
        Ok(Self { listing: listing::encode(&tree), ..files })
    }

    fn walk(&mut self, top: &Path, path: &Path, depth: u8, entries: &mut usize) -> Result<Node> {
        let shown = path.display();
        *entries += 1;
        ensure!(*entries <= MAX_ENTRIES, "there are more files and folders than the limit of {MAX_ENTRIES}");
        ensure!(depth <= MAX_DEPTH, "{shown} is deeper than the limit of {MAX_DEPTH} folders");
        // A link out of the folder could publish a private file by accident.
        let real = path.canonicalize().with_context(|| format!("can't read {shown}"))?;
        ensure!(
            real.starts_with(top),
            "{shown} is a link that leads out of the app's files\nCopy in what it points to."
        );
        if real.is_file() {
            let start = self.contents.len();
            File::open(path)
                .and_then(|file| file.take(MAX_PART + 1 - start as u64).read_to_end(&mut self.contents))
                .with_context(|| format!("can't read {shown}"))?;
            ensure!(
                self.contents.len() as u64 <= MAX_PART,
                "the app's files are larger than the limit of 4 GiB"
            );
            ensure!(
                !crate::key::is_key_file(&self.contents[start..]),
                "{shown} is a publisher key, which must stay secret\nMove it out of the app's files."
            );
            self.lengths.push(self.contents.len() - start);
            return Ok(Node::File(start as u64..self.contents.len() as u64));
        }
        let mut names = Vec::new();
        for entry in
            fs::read_dir(path).with_context(|| format!("can't read {shown} as a file or a folder"))?
        {
            let Ok(name) = entry?.file_name().into_string() else { bail!("a name in {shown} is not UTF-8") };
            names.push(name);
        }
        names.sort();
        let children = names
            .into_iter()
            .map(|name| Ok((name.clone(), self.walk(top, &path.join(name), depth + 1, entries)?)));
        children.collect::<Result<BTreeMap<_, _>>>().map(Node::Folder)
    }
}

/// A path from `pico.toml`, which may have been written on Windows.
fn within(folder: &Path, path: &str) -> PathBuf {
    folder.join(path.replace('\\', "/"))
}

fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .with_context(|| format!("can't read {}", path.display()))?;
    ensure!(
        bytes.len() as u64 <= limit,
        "{} is larger than the limit of {} KiB",
        path.display(),
        limit >> 10
    );
    Ok(bytes)
}
