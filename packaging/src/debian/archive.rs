//! Lists the members of a tar archive, and says where their bytes are in it.

use crate::root::{Bytes, Kind};
use anyhow::{Context, Result, bail, ensure};
use pico_image::listing::{Attributes, MAX_ENTRIES, MODE_BITS};
use std::collections::HashMap;
use std::io::Seek;
use tar::EntryType;

pub struct Member {
    /// It has no first slash, no `.` and no `..`.
    pub path: String,
    /// A hard link is a file, with the bytes of the one that it names.
    pub kind: Kind,
    /// With no set-ID bit.
    pub attributes: Attributes,
}

impl Member {
    pub fn bytes(&self) -> Option<&Bytes> {
        match &self.kind {
            Kind::File(bytes) => Some(bytes),
            _ => None,
        }
    }
}

/// `archive` must start where its file does. Devices, pipes and names that aren't UTF-8 are left out.
pub fn read(archive: &Bytes) -> Result<Vec<Member>> {
    let mut file = &*archive.file;
    file.rewind()?;
    let mut members = Vec::new();
    let mut files: HashMap<String, Bytes> = HashMap::new();
    for entry in tar::Archive::new(file).entries_with_seek()? {
        let entry = entry.context("its archive is damaged")?;
        let name = entry.path_bytes();
        let target = entry.link_name_bytes().unwrap_or_default();
        let (Ok(path), Ok(target)) = (str::from_utf8(&name), str::from_utf8(&target)) else {
            log::warn!("{:?} is left out, since its name is not UTF-8", String::from_utf8_lossy(&name));
            continue;
        };
        let path = plain_path(path)?;
        let header = entry.header();
        let kind = match header.entry_type() {
            EntryType::Regular | EntryType::Continuous => {
                let bytes = archive.slice(entry.raw_file_position(), entry.size());
                let bytes = bytes.with_context(|| format!("its archive ends inside {path:?}"))?;
                files.insert(path.clone(), bytes.clone());
                Kind::File(bytes)
            }
            EntryType::Link => match files.get(&plain_path(target)?) {
                Some(bytes) => Kind::File(bytes.clone()),
                None => {
                    bail!("{path:?} is a hard link to {target:?}, which is not a file of the same archive")
                }
            },
            EntryType::Directory => Kind::Folder,
            EntryType::Symlink => Kind::Symlink(target.into()),
            EntryType::GNUSparse => bail!("{path:?} is a sparse file, which dpkg doesn't unpack either"),
            other => {
                log::info!("{path:?} is left out, since it is of the kind {other:?}");
                continue;
            }
        };
        let attributes = Attributes { mode: header.mode()? as u16 & MODE_BITS, modified: header.mtime()? };
        ensure!(members.len() < MAX_ENTRIES, "it has more files than the limit of {MAX_ENTRIES}");
        members.push(Member { path, kind, attributes });
    }
    Ok(members)
}

fn plain_path(path: &str) -> Result<String> {
    let names: Vec<&str> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    ensure!(!names.contains(&".."), "the path {path:?} has `..` in it");
    Ok(names.join("/"))
}
