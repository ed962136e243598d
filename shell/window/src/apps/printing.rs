//! Hands the desktop a document that an app wants printed.

use super::tab::Tab;
use anyhow::{Context, Result};
use pico_profile::text;
use pico_services::Refusal;
use std::collections::HashMap;
use std::io::Write;
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::sync::Arc;
use zbus::zvariant::{Fd, OwnedObjectPath, Value};

impl Tab {
    /// The desktop's own programs will read the PDF, so it waits for the user to agree.
    pub fn offer_to_print(&self, pdf: Vec<u8>) -> Result<(), Refusal> {
        if !pdf.starts_with(b"%PDF-") {
            return Err(Refusal::Malformed);
        }
        let mut state = self.state.lock();
        // Or an app could swap the document under the user's click.
        if state.print_job.is_some() {
            return Err(Refusal::Full);
        }
        state.view.print_job = Some(pdf.len() as u64);
        state.print_job = Some(pdf);
        self.window.remote.view_changed();
        Ok(())
    }

    pub fn answer_print_job(self: &Arc<Self>, is_wanted: bool) {
        let mut state = self.state.lock();
        state.view.print_job = None;
        self.window.remote.view_changed();
        let Some(pdf) = state.print_job.take().filter(|_| is_wanted) else { return };
        let title = state.view.title.clone();
        let tab = self.clone();
        std::thread::spawn(move || {
            if let Err(error) = print(&title, &pdf) {
                log::warn!("can't print: {error:#}");
                tab.state.lock().view.notice = Some(text::one_line(&format!("Not printed: {error:#}"), 120));
                tab.window.remote.view_changed();
            }
        });
    }
}

/// Opens the desktop's print dialog, or on a desktop with no such portal its viewer of PDFs.
fn print(title: &str, pdf: &[u8]) -> Result<()> {
    // The runtime folder is in memory, and goes with the session.
    let folder = std::env::var_os("XDG_RUNTIME_DIR").map_or_else(std::env::temp_dir, Into::into);
    let mut file = tempfile::Builder::new().prefix("picodesk-").suffix(".pdf").tempfile_in(folder)?;
    file.write_all(pdf)?;
    let Err(error) = ask_portal(title, &file.reopen()?) else { return Ok(()) };
    log::info!("a PDF goes to the viewer, since the desktop's portal can't print: {error}");
    let mut command = Command::new("xdg-open");
    command.arg(file.keep()?.1).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let status = command.status().context("can't run xdg-open")?;
    anyhow::ensure!(status.success(), "this desktop has no print dialog, and no viewer of PDFs");
    Ok(())
}

/// The portal closes its dialog if the caller leaves the bus, so this returns only once the user has answered.
fn ask_portal(title: &str, pdf: &std::fs::File) -> zbus::Result<()> {
    const PORTAL: &str = "org.freedesktop.portal.Desktop";
    let bus = zbus::blocking::Connection::session()?;
    let rule = "type='signal',interface='org.freedesktop.portal.Request',member='Response'";
    let mut responses = zbus::blocking::MessageIterator::for_match_rule(rule, &bus, None)?;
    let arguments = ("", title, Fd::from(pdf.as_fd()), HashMap::<&str, Value<'_>>::new());
    let reply = bus.call_method(
        Some(PORTAL),
        "/org/freedesktop/portal/desktop",
        Some("org.freedesktop.portal.Print"),
        "Print",
        &arguments,
    )?;
    let _request: OwnedObjectPath = reply.body().deserialize()?;
    responses.next().transpose().map(drop)
}
