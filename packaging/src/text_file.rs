//! Files that people edit, and files that must never be seen half written.

use anyhow::{Context, Result, bail};
use std::fs::{File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

const MAX_TEXT: u64 = 1 << 20;

/// Reads text however an editor saved it: UTF-8 or UTF-16, with or without a byte order mark, with any line ends.
pub fn read_text(path: &Path) -> Result<String> {
    let read = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_TEXT + 1).read_to_end(&mut bytes)?;
        let wide = |unit: fn([u8; 2]) -> u16| {
            String::from_utf16(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
        };
        let text = match bytes[..] {
            _ if bytes.len() as u64 > MAX_TEXT => bail!("it is longer than the limit of 1 MiB"),
            [0xff, 0xfe, ..] => wide(u16::from_le_bytes),
            [0xfe, 0xff, ..] => wide(u16::from_be_bytes),
            _ => String::from_utf8(bytes).ok(),
        };
        let text = text.context("it is not text in UTF-8; save it in that encoding")?;
        Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
    };
    read().with_context(|| format!("can't read {}", path.display()))
}

/// Replaces a file in one step, durably. `mode` is subject to the umask.
pub fn write_whole(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let write = || -> Result<()> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut file =
            tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_data()?;
        file.persist(path).map_err(|failure| failure.error)?;
        Ok(File::open(folder)?.sync_all()?)
    };
    write().with_context(|| format!("can't write {}", path.display()))
}
