//! The app's tab. What the app says of it is remembered, to be said again to the new tab after a resume.

use super::{Client, limited};
use crate::local::Local;
use crate::{Errno, Result};
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::mem::discriminant;
use pico_abi::Service;
use pico_services::display::Rect;
use pico_services::links::MAX_LINK;
use pico_services::tab::{MAX_TITLE, PORT, Request};
use pico_sys::Line;

static TAB: Local<Tab> = Local::new(Tab { settings: Vec::new(), frames: BTreeMap::new() });

struct Tab {
    /// The last request of each kind.
    settings: Vec<Setting>,
    /// The other apps that are shown in this tab, by the numbers that the app has for them.
    frames: BTreeMap<u32, Frame>,
}

struct Setting {
    request: Request,
    tail: Vec<u8>,
}

struct Frame {
    /// The shell's number for the frame, which changes at a resume.
    number: u32,
    rect: Rect,
    link: Vec<u8>,
}

/// A title that is too long is cut.
pub fn set_title(client: &Client, title: &str) -> Result {
    set(client, Request::Title, &title.as_bytes()[..title.floor_char_boundary(MAX_TITLE)])
}

pub fn set_cursor(client: &Client, shape: u32) -> Result {
    set(client, Request::Cursor(shape), &[])
}

pub fn set_caret(client: &Client, caret: Rect) -> Result {
    set(client, Request::Caret(caret), &[])
}

pub fn set_unsaved(client: &Client, is_unsaved: bool) -> Result {
    set(client, Request::Unsaved(is_unsaved), &[])
}

pub fn set_scancodes(client: &Client, is_on: bool) -> Result {
    set(client, Request::Scancodes(is_on), &[])
}

/// A lock is not remembered: after a resume, it takes another gesture.
pub fn lock_pointer(client: &Client, is_locked: bool) -> Result {
    tell(client, Request::LockPointer(is_locked), &[])
}

pub fn take_shortcuts(client: &Client, takes: bool) -> Result {
    set(client, Request::TakeShortcuts(takes), &[])
}

pub fn ask_before_closing(client: &Client) -> Result {
    set(client, Request::AskBeforeClosing, &[])
}

/// `pixels` are as [`Request::Icon`] takes them.
pub fn set_icon(client: &Client, pixels: &[u8]) -> Result {
    set(client, Request::Icon, pixels)
}

/// Returns the path of the grant with this number.
pub fn grant_path(client: &Client, grant: u32) -> Result<Vec<u8>> {
    client.ask_shell(PORT, &Request::GrantPath(grant), &[])
}

pub fn show_edit_menu(client: &Client) -> Result {
    tell(client, Request::EditMenu, &[])
}

pub fn accept_links(client: &Client) -> Result {
    set(client, Request::AcceptLinks, &[])
}

pub fn link(client: &Client) -> Result<Vec<u8>> {
    client.ask_shell(PORT, &Request::Link, &[])
}

pub fn set_link(client: &Client, link: &str) -> Result {
    set(client, Request::SetLink, limited(link, MAX_LINK)?)
}

pub fn follow(client: &Client, link: &str) -> Result {
    tell(client, Request::Follow, limited(link, MAX_LINK)?)
}

/// Shows another app within this one's tab. Returns a number for the frame, which stays the same across resumes.
pub fn open_frame(client: &Client, link: &str, rect: Rect) -> Result<u32> {
    let link = limited(link, MAX_LINK)?.to_vec();
    let number: u32 = client.ask(Service::SHELL, PORT, &Request::Embed(rect), &link)?.value;
    TAB.with(|tab| {
        let free = (number..).find(|number| !tab.frames.contains_key(number)).unwrap_or(number);
        tab.frames.insert(free, Frame { number, rect, link });
        Ok(free)
    })
}

pub fn move_frame(client: &Client, frame: u32, rect: Rect) -> Result {
    let number = TAB.with(|tab| {
        let frame = tab.frames.get_mut(&frame)?;
        frame.rect = rect;
        Some(frame.number)
    });
    tell(client, Request::Move(number.ok_or(Errno::NOENT)?, rect), &[])
}

pub fn close_frame(client: &Client, frame: u32) -> Result {
    let closed = TAB.with(|tab| tab.frames.remove(&frame)).ok_or(Errno::NOENT)?;
    tell(client, Request::Dismiss(closed.number), &[])
}

/// Sets the new tab up as the old one was. The apps in its frames start afresh.
pub(crate) fn on_resume(line: &mut Line) {
    TAB.with(|tab| {
        for setting in &tab.settings {
            line.request(Service::SHELL, PORT, &setting.request, &setting.tail);
            // A refusal is no failure: the app may have been resumed where there is no tab.
            let _ = line.shell_answer::<()>();
        }
        tab.frames.retain(|_, frame| {
            line.request(Service::SHELL, PORT, &Request::Embed(frame.rect), &frame.link);
            let Ok((number, ..)) = line.shell_answer() else {
                log::warn!("a frame could not be opened again after a resume");
                return false;
            };
            frame.number = number;
            true
        });
    });
}

/// A setting is remembered even where there is no tab, since the app may be resumed in one.
fn set(client: &Client, request: Request, tail: &[u8]) -> Result {
    let outcome = tell(client, request, tail);
    if matches!(outcome, Ok(()) | Err(Errno::NOTSUP)) {
        let setting = Setting { request, tail: tail.to_vec() };
        TAB.with(|tab| {
            tab.settings.retain(|earlier| discriminant(&earlier.request) != discriminant(&request));
            tab.settings.push(setting);
        });
    }
    outcome
}

fn tell(client: &Client, request: Request, tail: &[u8]) -> Result {
    client.ask_shell(PORT, &request, tail)?;
    Ok(())
}
