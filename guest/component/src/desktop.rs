//! The interfaces of `pico:app`, other than the canvas.

use crate::app::{App, Interface, define, wit_enum};
use crate::pico_types::{Error, Rect, Result};
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::net::Ipv6Addr;
use pico_abi::KeyScope;
use pico_os::services::{Chunk, accessibility, audio, clipboard, documents, links, printing, tab};
use pico_os::stdio::InputMode;
use pico_os::{keys, setup, snapshot};
use pico_services::clipboard::Format;
use pico_services::documents::Purpose;
use wasmtime::component::{ComponentType, Linker, Lower};

wit_enum!(DocumentPurpose {
    "read" Read,
    "edit" Edit,
    "save" Save,
});

wit_enum!(ClipboardFormat {
    "text" Text,
    "html" Html,
    "picture" Picture,
    "selection" Selection,
});

wit_enum!(Scope {
    "app" App,
    "release" Release,
});

wit_enum!(TerminalMode {
    "lines" Lines,
    "keys" Keys,
    "raw" Raw,
});

#[derive(ComponentType, Lower)]
#[component(record)]
struct Document {
    id: u32,
    name: String,
    writable: bool,
}

#[derive(ComponentType, Lower)]
#[component(record)]
struct TerminalSize {
    columns: u16,
    rows: u16,
}

pub fn link(linker: &mut Linker<App>) -> wasmtime::Result<()> {
    link_tab(linker)?;
    link_transfers(linker)?;
    link_container(linker)
}

fn link_tab(linker: &mut Linker<App>) -> wasmtime::Result<()> {
    let mut own_tab = Interface::new(linker, "pico:app/tab")?;
    define!(own_tab, |app| {
        "set-title"(title: String) -> Result => Ok(tab::set_title(&app.process.services, &title)?);
        "set-cursor"(shape: u32) -> Result => Ok(tab::set_cursor(&app.process.services, shape)?);
        "set-caret"(caret: Rect) -> Result => Ok(tab::set_caret(&app.process.services, caret.into())?);
        "set-unsaved"(is_unsaved: bool) -> Result => Ok(tab::set_unsaved(&app.process.services, is_unsaved)?);
        "time-zone"() -> Result<String> => setup::latest_value("TZ").map(text).ok_or(Error::NotFound);
        "language"() -> Result<String> => setup::latest_value("LANG").map(text).ok_or(Error::NotFound);
        "grant-path"(grant: u32) -> Result<String> => Ok(text(tab::grant_path(&app.process.services, grant)?));
        "show-edit-menu"() -> Result => Ok(tab::show_edit_menu(&app.process.services)?);
        "set-accessibility"(tree: Vec<u8>) -> Result => Ok(accessibility::set_tree(&app.process.services, &tree)?);
        "open-frame"(link: String, place: Rect) -> Result<u32> => Ok(tab::open_frame(&app.process.services, &link, place.into())?);
        "move-frame"(frame: u32, place: Rect) -> Result => Ok(tab::move_frame(&app.process.services, frame, place.into())?);
        "close-frame"(frame: u32) -> Result => Ok(tab::close_frame(&app.process.services, frame)?);
    });
    let mut own_links = Interface::new(linker, "pico:app/links")?;
    define!(own_links, |app| {
        "accept"() -> Result => Ok(tab::accept_links(&app.process.services)?);
        "current"() -> Result<String> => Ok(text(tab::link(&app.process.services)?));
        "set-current"(link: String) -> Result => Ok(tab::set_link(&app.process.services, &link)?);
        "open"(link: String) -> Result => Ok(links::open(&app.process.services, &link)?);
        "follow"(link: String) -> Result => Ok(tab::follow(&app.process.services, &link)?);
        "find"(link: String) -> Result<String> =>
            Ok(Ipv6Addr::from(links::find(&app.process.services, &link)?.endpoint.address).to_string());
    });
    Ok(())
}

fn link_transfers(linker: &mut Linker<App>) -> wasmtime::Result<()> {
    let mut board = Interface::new(linker, "pico:app/clipboard")?;
    define!(board, |app| {
        "read"() -> Result<String> =>
            Ok(text(Chunk::join(&|offset| clipboard::read(&app.process.services, Format::Text, offset))?));
        "write"(text: String) -> Result => Ok(clipboard::write(&app.process.services, Format::Text, text.as_bytes())?);
        "read-as"(format: ClipboardFormat) -> Result<Vec<u8>> => {
            let format = Format::from_number(format as u32).ok_or(Error::Invalid)?;
            Ok(Chunk::join(&|offset| clipboard::read(&app.process.services, format, offset))?)
        };
        "write-as"(format: ClipboardFormat, bytes: Vec<u8>) -> Result => {
            let format = Format::from_number(format as u32).ok_or(Error::Invalid)?;
            Ok(clipboard::write(&app.process.services, format, &bytes)?)
        };
    });
    let mut files = Interface::new(linker, "pico:app/documents")?;
    define!(files, |app| {
        "choose"(purpose: DocumentPurpose, name: String, extensions: Vec<String>) -> Result<u32> => {
            let purpose = [Purpose::Read, Purpose::Edit, Purpose::Save][purpose as usize];
            Ok(documents::choose(&app.process.services, purpose, &name, &extensions.join(" "))?)
        };
        "granted"() -> Result<Vec<Document>> =>
            Ok(text(documents::list(&app.process.services)?).lines().filter_map(Document::parse).collect());
        "read"(id: u32) -> Result<Vec<u8>> => Ok(Chunk::join(&|offset| documents::read(&app.process.services, id, offset))?);
        "print"(pdf: Vec<u8>) -> Result => Ok(printing::print(&app.process.services, &pdf)?);
        "write"(id: u32, bytes: Vec<u8>) -> Result => Ok(documents::write(&app.process.services, id, &bytes)?);
    });
    let mut sound = Interface::new(linker, "pico:app/audio")?;
    define!(sound, |app| {
        "play"(frames: Vec<u8>) -> Result<u32> => Ok(audio::play(&app.process.services, &frames)?);
    });
    Ok(())
}

fn link_container(linker: &mut Linker<App>) -> wasmtime::Result<()> {
    let mut own_keys = Interface::new(linker, "pico:app/keys")?;
    define!(own_keys, |app| {
        "app-key"(scope: Scope) -> Result<Vec<u8>> =>
            Ok(keys::app_key([KeyScope::App, KeyScope::BootBlock][scope as usize])?.into());
        "attest"(data: Vec<u8>) -> Result<Vec<u8>> => Ok(keys::attest(&data.try_into().map_err(|_| Error::Invalid)?)?.into());
    });
    let mut snapshots = Interface::new(linker, "pico:app/snapshots")?;
    define!(snapshots, |app| {
        "startup-done"() => if snapshot::offer_startup() { snapshot::poll() };
        "resume-count"() -> u32 => snapshot::resume_count();
    });
    let mut terminal = Interface::new(linker, "pico:app/terminal")?;
    define!(terminal, |app| {
        "set-mode"(mode: TerminalMode) -> Result => {
            if !setup::is_terminal(0) {
                return Err(Error::Unsupported);
            }
            app.process.stdio.set_mode([InputMode::Lines, InputMode::Keys, InputMode::Raw][mode as usize]);
            Ok(())
        };
        "get-size"() -> Option<TerminalSize> =>
            app.process.stdio.terminal_size().map(|size| TerminalSize { columns: size.columns, rows: size.rows });
        "take-resize"() -> bool => app.process.stdio.take_resize();
    });
    Ok(())
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into()
}

impl Document {
    /// Reads a line of the shell's list: the number, `r` or `w`, and the name.
    fn parse(line: &str) -> Option<Self> {
        let (id, rest) = line.split_once(' ')?;
        let (access, name) = rest.split_once(' ')?;
        Some(Self { id: id.parse().ok()?, name: name.into(), writable: access == "w" })
    }
}
