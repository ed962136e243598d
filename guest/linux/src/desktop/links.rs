//! Lets the app open a link, as it would on a desktop: by `xdg-open`, or by the handler that GLib finds for it.
//!
//! Both lead to a script that writes the link to a device. The shell then decides, by its usual rules.

use super::session::{self, add_file};
use super::tab::check;
use crate::embedding::Surroundings;
use crate::errno::*;
use crate::fs::{File, Inode, OpenFile};
use crate::wait::Notifier;
use alloc::collections::VecDeque;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::RefCell;
use linux_raw_sys::general::S_IFCHR;
use pico_os::services::{Client, links};
use pico_services::links::MAX_LINK;

const SCRIPT: &str = "#!/bin/sh\nprintf %s \"$1\" >/run/picodesk/links\n";
const DESKTOP_ENTRY: &str = "[Desktop Entry]
Type=Application
Name=Picodesk
Exec=/run/picodesk/bin/xdg-open %u
NoDisplay=true
MimeType=x-scheme-handler/http;x-scheme-handler/https;x-scheme-handler/pico;
";
const HANDLERS: &str = "[Default Applications]
x-scheme-handler/http=picodesk.desktop
x-scheme-handler/https=picodesk.desktop
x-scheme-handler/pico=picodesk.desktop
";

pub struct Links(Rc<Queue>);

#[derive(Default)]
struct Queue {
    links: RefCell<VecDeque<Vec<u8>>>,
    notifier: Notifier,
}

/// The device, opened. What has been written when it is closed is one link.
struct Writer {
    link: RefCell<Vec<u8>>,
    queue: Rc<Queue>,
}

impl Links {
    pub fn offer(surroundings: &mut Surroundings) -> Result<Self> {
        let links = Self(Rc::default());
        let queue = links.0.clone();
        let open = move |_: u32| -> Result<Rc<dyn File>> {
            Ok(Rc::new(Writer { link: RefCell::default(), queue: queue.clone() }))
        };
        add_file("/run/picodesk/links", Inode::device(S_IFCHR | 0o222, 0, Rc::new(open)))?;
        let script = Inode::text(SCRIPT.into());
        script.update(|attributes| attributes.mode |= 0o111);
        add_file("/run/picodesk/bin/xdg-open", script)?;
        add_file("/run/picodesk/share/applications/picodesk.desktop", Inode::text(DESKTOP_ENTRY.into()))?;
        add_file("/run/picodesk/share/applications/mimeapps.list", Inode::text(HANDLERS.into()))?;
        session::prepend(surroundings, "PATH", "/run/picodesk/bin", "/usr/bin");
        session::prepend(surroundings, "XDG_DATA_DIRS", "/run/picodesk/share", "/usr/local/share:/usr/share");
        surroundings.set_default("BROWSER", "xdg-open");
        Ok(links)
    }

    /// Has the next link wake the current task.
    pub fn subscribe(&self) {
        self.0.notifier.subscribe();
    }

    pub fn open_pending(&self, services: &Client) {
        loop {
            let Some(link) = self.0.links.borrow_mut().pop_front() else { return };
            check("open a link", links::open(services, &String::from_utf8_lossy(&link)));
        }
    }
}

impl File for Writer {
    fn write(&self, _: &OpenFile, bytes: &[u8]) -> Result<usize> {
        let mut link = self.link.borrow_mut();
        if link.len() + bytes.len() > MAX_LINK {
            // The start of a link would lead somewhere else.
            link.clear();
            return Err(ENAMETOOLONG);
        }
        link.extend(bytes);
        Ok(bytes.len())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let link = self.link.take();
        if !link.is_empty() {
            self.queue.links.borrow_mut().push_back(link);
            self.queue.notifier.notify();
        }
    }
}
