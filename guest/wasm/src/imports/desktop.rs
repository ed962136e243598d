//! The clipboard, documents, printing, sound and screen readers.

use crate::app::{App, define};
use crate::memory::{Memory, OutBuffer};
use pico_os::services::{Chunk, accessibility, audio, clipboard, documents, printing};
use pico_os::{Errno, Result};
use pico_services::audio::FRAME;
use pico_services::clipboard::Format;
use pico_services::documents::Purpose;
use wasmtime::Linker;

pub fn link(linker: &mut Linker<App>, wanted: &[&str]) -> wasmtime::Result<()> {
    define!(linker, wanted, "pico", |app, memory| {
        clipboard_read(address: u32, capacity: u32, length_out: u32) => {
            let out = OutBuffer { address, capacity, length_out };
            download(memory, out, &|offset| clipboard::read(&app.process.services, Format::Text, offset))
        };
        clipboard_write(text: u32, length: u32) =>
            clipboard::write(&app.process.services, Format::Text, memory.text(text, length)?.as_bytes());
        clipboard_read_as(format: u32, address: u32, capacity: u32, length_out: u32) => {
            let format = Format::from_number(format).ok_or(Errno::INVAL)?;
            let out = OutBuffer { address, capacity, length_out };
            download(memory, out, &|offset| clipboard::read(&app.process.services, format, offset))
        };
        clipboard_write_as(format: u32, bytes: u32, length: u32) => {
            let format = Format::from_number(format).ok_or(Errno::INVAL)?;
            clipboard::write(&app.process.services, format, memory.bytes(bytes, length)?)
        };
        print(pdf: u32, length: u32) => printing::print(&app.process.services, memory.bytes(pdf, length)?);
        accessibility_set(tree: u32, length: u32) =>
            accessibility::set_tree(&app.process.services, memory.bytes(tree, length)?);
        document_choose(purpose: u32, name: u32, name_length: u32, extensions: u32, extensions_length: u32, out: u32) => {
            let purpose = *[Purpose::Read, Purpose::Edit, Purpose::Save].get(purpose as usize).ok_or(Errno::INVAL)?;
            let name = memory.text(name, name_length)?;
            let extensions = memory.text(extensions, extensions_length)?;
            let grant = documents::choose(&app.process.services, purpose, name, extensions)?;
            memory.set(out, &grant)
        };
        document_list(address: u32, capacity: u32, length_out: u32) =>
            memory.give(OutBuffer { address, capacity, length_out }, &documents::list(&app.process.services)?);
        document_read(grant: u32, address: u32, capacity: u32, length_out: u32) => {
            let out = OutBuffer { address, capacity, length_out };
            download(memory, out, &|offset| documents::read(&app.process.services, grant, offset))
        };
        document_write(grant: u32, bytes: u32, length: u32) =>
            documents::write(&app.process.services, grant, memory.bytes(bytes, length)?);
        file_fetch(fd: u32) => app.process.descriptors.fetch(fd);
        audio_play(frames: u32, count: u32, out: u32) => {
            let length = count.checked_mul(FRAME as u32).ok_or(Errno::FAULT)?;
            let queued = audio::play(&app.process.services, memory.bytes(frames, length)?)?;
            memory.set(out, &queued)
        };
    });
    Ok(())
}

/// Fills `out` with something that `read` gives in chunks, by their offsets.
fn download(memory: &mut Memory<'_>, out: OutBuffer, read: &dyn Fn(u32) -> Result<Chunk>) -> Result {
    let mut offset = 0;
    loop {
        let chunk = read(offset as u32)?;
        let whole = memory.claim(out, chunk.total_length)?;
        let end = offset + chunk.bytes.len();
        whole.get_mut(offset..end).ok_or(Errno::IO)?.copy_from_slice(&chunk.bytes);
        if end == whole.len() {
            return Ok(());
        }
        if chunk.bytes.is_empty() {
            return Err(Errno::IO);
        }
        offset = end;
    }
}
