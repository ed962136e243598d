//! The app's tab, and its user's time zone and language.

use crate::app::{App, define};
use crate::memory::OutBuffer;
use pico_os::services::tab;
use pico_os::{Errno, setup};
use wasmtime::Linker;

pub fn link(linker: &mut Linker<App>, wanted: &[&str]) -> wasmtime::Result<()> {
    define!(linker, wanted, "pico", |app, memory| {
        title_set(text: u32, length: u32) => tab::set_title(&app.process.services, memory.text(text, length)?);
        cursor_set(shape: u32) => tab::set_cursor(&app.process.services, shape);
        caret_set(rect: u32) => tab::set_caret(&app.process.services, memory.get(rect)?);
        unsaved_set(is_unsaved: u32) => tab::set_unsaved(&app.process.services, is_unsaved != 0);
        scancodes_set(is_on: u32) => tab::set_scancodes(&app.process.services, is_on != 0);
        pointer_lock(is_locked: u32) => tab::lock_pointer(&app.process.services, is_locked != 0);
        time_zone_get(address: u32, capacity: u32, length_out: u32) => {
            let zone = setup::latest_value("TZ").ok_or(Errno::NOENT)?;
            memory.give(OutBuffer { address, capacity, length_out }, &zone)
        };
        language_get(address: u32, capacity: u32, length_out: u32) => {
            let locale = setup::latest_value("LANG").ok_or(Errno::NOENT)?;
            memory.give(OutBuffer { address, capacity, length_out }, &locale)
        };
        grant_path(grant: u32, address: u32, capacity: u32, length_out: u32) =>
            memory.give(OutBuffer { address, capacity, length_out }, &tab::grant_path(&app.process.services, grant)?);
        edit_menu_show() => tab::show_edit_menu(&app.process.services);
        link_accept() => tab::accept_links(&app.process.services);
        link_get(address: u32, capacity: u32, length_out: u32) =>
            memory.give(OutBuffer { address, capacity, length_out }, &tab::link(&app.process.services)?);
        link_set(link: u32, length: u32) => tab::set_link(&app.process.services, memory.text(link, length)?);
        link_follow(link: u32, length: u32) => tab::follow(&app.process.services, memory.text(link, length)?);
        frame_open(link: u32, length: u32, rect: u32, out: u32) => {
            let frame = tab::open_frame(&app.process.services, memory.text(link, length)?, memory.get(rect)?)?;
            memory.set(out, &frame)
        };
        frame_move(frame: u32, rect: u32) => tab::move_frame(&app.process.services, frame, memory.get(rect)?);
        frame_close(frame: u32) => tab::close_frame(&app.process.services, frame);
    });
    Ok(())
}
