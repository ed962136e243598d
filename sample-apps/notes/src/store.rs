//! The notes: a Markdown file each, in `/data`.

use std::cmp::Reverse;
use std::fs;
use std::io;
use std::time::SystemTime;

const FOLDER: &str = "/data";
const MAX_TITLE: usize = 80;

pub struct Note {
    /// The file's name, less `.md`.
    pub name: String,
    pub text: String,
}

/// The last changed comes first. A new user gets one that explains the app.
pub fn load() -> io::Result<Vec<Note>> {
    let mut notes = Vec::new();
    for entry in fs::read_dir(FOLDER)? {
        let entry = entry?;
        let (file, metadata) = (entry.file_name(), entry.metadata()?);
        if let Some(name) = file.to_string_lossy().strip_suffix(".md").filter(|_| metadata.is_file()) {
            let text = String::from_utf8_lossy(&fs::read(entry.path())?)
                .trim_start_matches('\u{feff}')
                .replace("\r\n", "\n");
            notes.push((
                metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH),
                Note { name: name.into(), text },
            ));
        }
    }
    notes.sort_by_key(|(modified, _)| Reverse(*modified));
    let welcome =
        notes.is_empty().then(|| Note { name: "welcome".into(), text: include_str!("welcome.md").into() });
    Ok(notes.into_iter().map(|(_, note)| note).chain(welcome).collect())
}

impl Note {
    /// Its name is a number that no earlier note has had, so that an old link never leads to it.
    pub fn new(others: &[Self]) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let after = others
            .iter()
            .filter_map(|note| note.name.parse::<u64>().ok())
            .max()
            .map_or(0, |last| last.saturating_add(1));
        Self { name: now.max(after).to_string(), text: String::new() }
    }

    pub fn title(&self) -> String {
        let line = self.lines().next().unwrap_or("New note");
        line.chars().take(MAX_TITLE).collect()
    }

    /// The line to show under the title: one with a word of the search, if there is one.
    pub fn summary(&self, words: &[String]) -> &str {
        let has_word = |line: &&str| words.iter().any(|word| line.to_lowercase().contains(word));
        self.lines().skip(1).find(has_word).or_else(|| self.lines().nth(1)).unwrap_or_default()
    }

    /// The words are in lower case.
    pub fn has_all(&self, words: &[String]) -> bool {
        words.is_empty() || {
            let text = self.text.to_lowercase();
            words.iter().all(|word| text.contains(word))
        }
    }

    /// Its name, as a link spells it.
    pub fn path(&self) -> String {
        let spell = |byte: u8| match byte {
            b'-' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
            _ => format!("%{byte:02X}"),
        };
        self.name.bytes().map(spell).collect()
    }

    /// The target of the first line that is only an image of an app.
    pub fn embedded(&self) -> Option<(&str, &str)> {
        self.text.lines().find_map(|line| {
            let target = line.trim().strip_prefix("![")?.strip_suffix(')')?.split_once("](")?.1;
            (target.starts_with('/') || target.starts_with("pico://")).then_some((line, target))
        })
    }

    /// In one step, so that closing the tab never leaves half a note.
    pub fn save(&self) -> io::Result<()> {
        let draft = format!("{FOLDER}/draft");
        fs::write(&draft, &self.text).and_then(|()| fs::rename(draft, self.file()))
    }

    pub fn delete(&self) -> io::Result<()> {
        fs::remove_file(self.file())
            .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
    }

    fn file(&self) -> String {
        format!("{FOLDER}/{}.md", self.name)
    }

    fn lines(&self) -> impl Iterator<Item = &str> {
        self.text
            .lines()
            .map(|line| line.trim_start_matches(['#', ' ']).trim())
            .filter(|line| !line.is_empty())
    }
}
