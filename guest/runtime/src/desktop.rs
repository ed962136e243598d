//! The `pico` imports for the clipboard, documents and sound. `docs/imports.md` describes them.

use crate::app::App;
use crate::services::{ask, limited};
use crate::wasm_memory::{Memory, Result, define};
use pico_abi::Service;
use pico_services::documents::{self, Grant, Purpose};
use pico_services::files::{Errno, MAX_NAME};
use pico_services::{MAX_TAIL, audio, clipboard};
use serde::Serialize;
use wasmtime::Linker;

pub fn link(linker: &mut Linker<App>, wanted: &[&str]) -> wasmtime::Result<()> {
    define!(linker, wanted, "pico", |app, memory| {
        clipboard_read(text: u32, capacity: u32, length: u32) =>
            receive(app, memory, clipboard::PORT, |offset| clipboard::Request::Read { offset }, [text, capacity, length]);
        clipboard_write(text: u32, length: u32) => {
            let text = limited(memory.text(text, length)?, clipboard::MAX_TEXT).map_err(|_| Errno::FBIG)?;
            send(app, clipboard::PORT, |offset, last| clipboard::Request::Write { offset, last }, text)
        };
        document_choose(purpose: u32, name: u32, name_length: u32, extensions: u32, extensions_length: u32, out: u32) => {
            let purpose = *[Purpose::Read, Purpose::Edit, Purpose::Save].get(purpose as usize).ok_or(Errno::INVAL)?;
            let (name, extensions) = (memory.text(name, name_length)?, memory.text(extensions, extensions_length)?);
            limited(name, MAX_NAME).and(limited(extensions, MAX_NAME))?;
            let request = documents::Request::Choose { purpose, name, extensions };
            let grant: Grant = ask(app, Service::SHELL, documents::PORT, &request, &[])?.0;
            memory.set(out, &grant)
        };
        document_list(text: u32, capacity: u32, length: u32) => {
            let ((), list) = ask(app, Service::SHELL, documents::PORT, &documents::Request::List, &[])?;
            memory.give(&list, text, capacity, length)
        };
        document_read(grant: u32, bytes: u32, capacity: u32, length: u32) =>
            receive(app, memory, documents::PORT, |offset| documents::Request::Read { grant, offset }, [bytes, capacity, length]);
        document_write(grant: u32, bytes: u32, length: u32) => {
            let bytes = memory.bytes(bytes, length).and_then(|bytes| if length > documents::MAX_SIZE { Err(Errno::FBIG) } else { Ok(bytes) })?;
            send(app, documents::PORT, |offset, last| documents::Request::Write { grant, offset, last }, bytes)
        };
        audio_play(frames: u32, count: u32, queued: u32) => {
            let bytes = memory.bytes(frames, count.checked_mul(audio::FRAME as u32).ok_or(Errno::FAULT)?)?;
            let mut waiting = 0u32;
            for (_, piece, _) in pieces(bytes) {
                waiting = ask(app, Service::SHELL, audio::PORT, &audio::Request::Play, piece)?.0;
            }
            memory.set(queued, &waiting)
        };
    });
    Ok(())
}

/// At least one, each with its offset and whether it is the last.
fn pieces(bytes: &[u8]) -> impl Iterator<Item = (u32, &[u8], bool)> {
    (0..bytes.len().max(1)).step_by(MAX_TAIL).map(|start| {
        let end = bytes.len().min(start + MAX_TAIL);
        (start as u32, &bytes[start..end], end == bytes.len())
    })
}

fn send<R: Serialize>(app: &App, port: u16, request: impl Fn(u32, bool) -> R, bytes: &[u8]) -> Result {
    pieces(bytes).try_for_each(|(offset, piece, last)| {
        ask::<()>(app, Service::SHELL, port, &request(offset, last), piece).map(drop)
    })
}

/// Writes the whole's length, and then the whole if it fits.
fn receive<R: Serialize>(
    app: &App,
    memory: &mut Memory<'_>,
    port: u16,
    request: impl Fn(u32) -> R,
    [address, capacity, length]: [u32; 3],
) -> Result {
    let mut offset = 0;
    loop {
        let (size, piece) = ask::<u32>(app, Service::SHELL, port, &request(offset), &[])?;
        memory.set(length, &size)?;
        let whole = if size > capacity { Err(Errno::NOBUFS) } else { memory.bytes_mut(address, size) }?;
        whole
            .get_mut(offset as usize..offset as usize + piece.len())
            .ok_or(Errno::IO)?
            .copy_from_slice(&piece);
        offset += piece.len() as u32;
        if offset == size || piece.is_empty() {
            return if offset == size { Ok(()) } else { Err(Errno::IO) };
        }
    }
}
