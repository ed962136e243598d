//! Finds the programs in a tree.

use crate::root::{Entry, Owner, Tree};
use anyhow::{Result, bail};

/// The folders of an app's `PATH`, by their real paths.
const IN_PATH: [&str; 2] = ["usr/local/bin", "usr/bin"];
/// The other folders in which packages put programs.
const OUTSIDE_PATH: [&str; 2] = ["usr/games", "usr/sbin"];

pub struct Program<'a> {
    /// What starts it in a container.
    pub command: String,
    pub entry: &'a Entry,
}

/// `name` is a path if it has a slash.
pub fn find<'a>(tree: &'a Tree, name: &str) -> Option<Program<'a>> {
    let at = |path: &str, command: String| {
        Some(Program { command, entry: tree.get(path).filter(|entry| entry.is_program())? })
    };
    if name.contains('/') {
        return at(name, format!("/{}", name.trim_start_matches('/')));
    }
    let in_path = IN_PATH.iter().find_map(|folder| at(&format!("{folder}/{name}"), name.into()));
    let mut others = OUTSIDE_PATH.iter().map(|folder| format!("/{folder}/{name}"));
    in_path.or_else(|| others.find_map(|path| at(&path, path.clone())))
}

/// What starts the program that `command` names. `listed` are the owners whose programs an error suggests.
pub fn require(tree: &Tree, name: &str, listed: &[Owner]) -> Result<String> {
    if let Some(program) = find(tree, name) {
        return Ok(program.command);
    }
    if name.contains('/') && tree.get(name).is_some_and(|entry| entry.bytes().is_some()) {
        bail!("the command {name} is not executable\nIf it is one of your files, run `chmod +x` on it.");
    }
    let mut offered: Vec<&str> = listed.iter().flat_map(|&owner| owned_by(tree, owner)).collect();
    offered.truncate(20);
    let hint = if offered.is_empty() {
        String::new()
    } else {
        format!(" The packages have: {}.", offered.join(", "))
    };
    bail!("the image has no program {name:?}\nSet `command` under [linux] in pico.toml.{hint}")
}

/// The names of an owner's programs, and of its alternatives.
pub fn owned_by(tree: &Tree, owner: Owner) -> Vec<&str> {
    let entries = IN_PATH.iter().chain(&OUTSIDE_PATH).flat_map(|folder| tree.children(folder));
    let names = entries.filter(|(_, entry)| entry.owner == owner).map(|(name, _)| name);
    names.filter(|name| find(tree, name).is_some()).collect()
}
