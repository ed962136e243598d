//! The desktop entries in a tree, which say how a desktop would name and start its programs.

use crate::root::{Owner, Tree};
use anyhow::Result;

const ENTRIES: &str = "usr/share/applications";
const MAX_ENTRY: u64 = 1 << 20;
/// The sizes of icon to look for, the best for a tab and a page first.
const ICON_SIDES: [u32; 10] = [128, 96, 256, 192, 64, 48, 512, 32, 24, 16];

pub struct DesktopEntry {
    pub owner: Owner,
    pub name: String,
    pub comment: String,
    /// The program and its arguments, without those that stand for files. It is never empty.
    pub command: Vec<String>,
    pub icon: String,
    pub file_types: Vec<String>,
    pub wants_terminal: bool,
    /// A viewer that needs a file may have an entry that no menu shows.
    pub is_in_menu: bool,
}

pub fn entries(tree: &Tree) -> Result<Vec<DesktopEntry>> {
    let mut entries = Vec::new();
    for (name, entry) in tree.children(ENTRIES).filter(|(name, _)| name.ends_with(".desktop")) {
        if let Some(bytes) = tree.get(&format!("{ENTRIES}/{name}")).and_then(|file| file.bytes()) {
            entries.extend(parse(&String::from_utf8_lossy(&bytes.read_up_to(MAX_ENTRY)?), entry.owner));
        }
    }
    Ok(entries)
}

fn parse(text: &str, owner: Owner) -> Option<DesktopEntry> {
    let (_, rest) = text.split_once("[Desktop Entry]")?;
    let lines = rest.lines().map(str::trim).take_while(|line| !line.starts_with('['));
    let get = |key: &str| {
        let found =
            lines.clone().filter_map(|line| line.split_once('=')).find(|(name, _)| name.trim() == key);
        found.map(|(_, value)| unescape(value.trim())).unwrap_or_default()
    };
    let command = split_command(&get("Exec"));
    let is_app = get("Type") == "Application" && get("Hidden") != "true";
    (is_app && !command.is_empty()).then(|| DesktopEntry {
        owner,
        name: get("Name"),
        comment: get("Comment"),
        command,
        icon: get("Icon"),
        file_types: get("MimeType").split(';').map(|name| name.trim().to_ascii_lowercase()).collect(),
        wants_terminal: get("Terminal") == "true",
        is_in_menu: get("NoDisplay") != "true",
    })
}

/// Every value is wanted on one line, so each kind of white space becomes a space.
fn unescape(value: &str) -> String {
    let unescape_piece = |piece: &str| {
        ["\\s", "\\n", "\\t", "\\r"].iter().fold(piece.to_owned(), |text, escape| text.replace(escape, " "))
    };
    value.split("\\\\").map(unescape_piece).collect::<Vec<_>>().join("\\").replace(char::is_control, " ")
}

fn split_command(line: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut has_field_code = false;
    let mut is_quoted = false;
    let mut letters = line.chars().chain([' ']);
    while let Some(letter) = letters.next() {
        match letter {
            '"' => is_quoted = !is_quoted,
            '\\' => word.extend(letters.next()),
            '%' if letters.next() == Some('%') => word.push('%'),
            '%' => has_field_code = true,
            ' ' if !is_quoted => {
                let word = std::mem::take(&mut word);
                let is_field_code = std::mem::take(&mut has_field_code);
                if !is_field_code && !word.is_empty() {
                    words.push(word);
                } else if is_field_code && words.last().is_some_and(|last| takes_a_caption(last)) {
                    words.pop();
                }
            }
            _ => word.push(letter),
        }
    }
    words
}

/// Qt's options that entries follow with `%c`. Without that value, they would swallow a file's name.
fn takes_a_caption(option: &str) -> bool {
    matches!(option.trim_start_matches('-'), "caption" | "qwindowtitle" | "title")
}

impl DesktopEntry {
    /// The icon as a PNG file, if the tree has one of at most `limit` bytes.
    pub fn png_icon(&self, tree: &Tree, limit: u64) -> Result<Option<Vec<u8>>> {
        let name = self.icon.trim_end_matches(".png");
        let themed = ICON_SIDES.map(|side| format!("usr/share/icons/hicolor/{side}x{side}/apps/{name}.png"));
        let others = [format!("usr/share/pixmaps/{name}.png"), format!("{name}.png")];
        for path in themed.iter().chain(&others) {
            if let Some(bytes) =
                tree.get(path).and_then(|file| file.bytes()).filter(|bytes| bytes.size <= limit)
            {
                let file = bytes.read_up_to(limit)?;
                if file.starts_with(b"\x89PNG") {
                    return Ok(Some(file));
                }
            }
        }
        Ok(None)
    }
}
