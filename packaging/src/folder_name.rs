//! Tells the name of a folder on this machine from one that was meant for some other place.

use anyhow::{Result, ensure};
use std::path::Path;

/// Refuses a name that would make a new folder here, though it was meant for some other place.
pub fn check_folder_name(folder: &Path) -> Result<()> {
    ensure!(!folder.as_os_str().is_empty(), "the folder's name is empty");
    ensure!(
        !looks_remote(folder),
        "it is not a folder on this machine\nFor a folder here that really has that name, put ./ before it."
    );
    ensure!(
        !folder.starts_with("~") || Path::new("~").exists(),
        "the shell has not expanded its ~\nWrite it without quotes, or use $HOME."
    );
    Ok(())
}

/// Whether a path is written as a URL, or as scp, rsync, rclone or Windows would name another machine or drive.
pub fn looks_remote(path: &Path) -> bool {
    let text = path.to_string_lossy();
    let first = text.split('/').next().unwrap_or_default();
    first.contains(':') || first.starts_with('\\') || first.contains('@') && !Path::new(first).exists()
}
