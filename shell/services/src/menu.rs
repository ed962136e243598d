//! An app's entry in the desktop's own menu.

use anyhow::{Context, Result};
use pico_client::label::Label;
use pico_image::ICON_SIDE;
use pico_names::Link;
use pico_profile::config::Setup;
use pico_profile::profile::data_home;
use pico_profile::programs::Program;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn has(link: &Link) -> bool {
    files(link).is_ok_and(|[entry, _]| entry.exists())
}

pub fn add(setup: &Setup, label: &Label) -> Result<()> {
    let link = label.link.parse()?;
    let [entry, icon] = files(&link)?;
    if let Some(pixels) = &label.icon {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, ICON_SIDE as u32, ICON_SIDE as u32);
        encoder.set_color(png::ColorType::Rgba);
        encoder.write_header()?.write_image_data(pixels)?;
        write(&icon, &file)?;
    }
    let text = |path: PathBuf| {
        path.into_os_string().into_string().ok().context("a menu entry can't name a path that isn't UTF-8")
    };
    let mut words = Vec::new();
    if let Some(home) = setup.profile.home() {
        words.extend(["env".into(), format!("PICODESK_HOME={}", text(home.into())?)]);
    }
    words.push(text(std::fs::canonicalize(Program::Main.path()?)?)?);
    if let Some(config) = &setup.config {
        words.extend(["--config".into(), text(config.clone())?]);
    }
    words.extend(["--own-window".into(), "--".into(), label.link.clone()]);
    let icon = if label.icon.is_some() { text(icon)? } else { "picodesk".into() };
    let mut command = words.iter().map(|word| argument(word)).collect::<Vec<_>>().join(" ");
    if !label.opens.is_empty() {
        command += " %f";
    }
    // The title is the publisher's word, so the name that was verified goes with it.
    let mut contents = format!(
        "[Desktop Entry]\nType=Application\nName={} ({})\nIcon={}\nExec={}\nStartupWMClass={}\n",
        value(&label.title),
        label.name,
        value(&icon),
        value(&command),
        entry_name(&link),
    );
    if !label.opens.is_empty() {
        contents += &format!("MimeType={};\n", label.opens.join(";"));
    }
    write(&entry, contents.as_bytes())?;
    if !label.opens.is_empty() {
        index_file_types(&entry);
    }
    Ok(())
}

pub fn remove(link: &Link) -> Result<()> {
    let Ok([entry, icon]) = files(link) else { return Ok(()) };
    let had_file_types =
        std::fs::read_to_string(&entry).is_ok_and(|contents| contents.contains("\nMimeType="));
    for file in [&entry, &icon].into_iter().filter(|file| file.exists()) {
        std::fs::remove_file(file).with_context(|| format!("can't remove {}", file.display()))?;
    }
    if had_file_types {
        index_file_types(&entry);
    }
    Ok(())
}

/// GLib's "Open with" reads only this index, and not the entries.
fn index_file_types(entry: &Path) {
    let folder = pico_profile::files::folder_of(entry);
    match Command::new("update-desktop-database").arg("--quiet").arg(folder).status() {
        Ok(status) if status.success() => {}
        outcome => {
            log::warn!("\"Open with\" may be out of date, since update-desktop-database gave {outcome:?}")
        }
    }
}

/// The folders are the desktop's and not the profile's, so any that are missing get the usual permissions.
fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).with_context(|| format!("can't create {}", folder.display()))?;
    }
    pico_profile::files::replace(path, bytes)
}

/// The desktop joins a window to the entry that has this name. A host may have any character that an app's name may, so
/// the two are hashed.
pub fn entry_name(link: &Link) -> String {
    format!("picodesk-{}-{:.16}", link.app, blake3::hash(link.name().as_bytes()).to_hex().as_str())
}

/// The entry and its icon.
fn files(link: &Link) -> Result<[PathBuf; 2]> {
    let name = entry_name(link);
    let home = data_home()?;
    Ok([format!("applications/{name}.desktop"), format!("icons/hicolor/48x48/apps/{name}.png")]
        .map(|path| home.join(path)))
}

/// As the Desktop Entry Specification spells a string.
fn value(text: &str) -> String {
    text.replace('\\', "\\\\").replace('\n', "\\n").replace('\r', "\\r").replace('\t', "\\t")
}

/// As it spells one word of a command.
fn argument(word: &str) -> String {
    let escaped = |letter: char| match letter {
        '"' | '`' | '$' | '\\' => format!("\\{letter}"),
        '%' => "%%".into(),
        _ => letter.into(),
    };
    let is_plain = word.chars().all(|letter| letter.is_ascii_alphanumeric() || "/-_.:".contains(letter));
    if is_plain { word.into() } else { format!("\"{}\"", word.chars().map(escaped).collect::<String>()) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_word_stays_one_word_on_one_line() {
        assert_eq!(super::value(&super::argument("a \"$b\\%u\nExec=c")), r#""a \\"\\$b\\\\%%u\nExec=c""#);
    }
}
