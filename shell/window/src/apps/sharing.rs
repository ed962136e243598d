//! Gives a running tab the user's files and takes them back, and copies the app's own files out.

use super::tab::Tab;
use super::{devices, tools};
use anyhow::Result;
use pico_names::Link;
use pico_profile::text;
use pico_services::display::Event;
use pico_shell_services::files::grants::GrantKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const REFUSAL: &str = "Not shared: ";

impl Tab {
    /// Grants what the user has dropped, and tells the app to open it. That has a thread, since it waits for a disk.
    pub fn take_drop(self: &Arc<Self>, path: PathBuf) {
        let tab = self.clone();
        std::thread::spawn(move || {
            let kind = if path.is_dir() { GrantKind::Folder } else { GrantKind::File };
            let outcome = tab.share(kind, &path);
            let notice = &mut tab.state.lock().view.notice;
            match outcome {
                Ok(grant) => {
                    notice.take_if(|notice| notice.starts_with(REFUSAL));
                    tab.screen.input(Event { kind: Event::DROP, code: grant, ..Event::default() });
                }
                Err(error) => {
                    *notice = Some(text::one_line(&format!("{REFUSAL}{}", error.root_cause()), 120))
                }
            }
            tab.window.remote.view_changed();
        });
    }

    /// Waits for the user to choose what to share.
    pub fn ask_and_share(&self, kind: GrantKind, link: &Link) -> Result<()> {
        let name = link.name();
        let picked = match kind {
            GrantKind::File => devices::pick_any_file(&format!("Share a file for {name} to read and change")),
            GrantKind::Folder => {
                devices::pick_folder(&format!("Share a folder for {name} to read and change"))
            }
            GrantKind::ReadOnlyFolder => devices::pick_folder(&format!("Share a folder for {name} to read")),
        };
        picked.map_or(Ok(()), |path| self.share(kind, &path).map(drop))
    }

    pub fn unshare(&self, grant: u32) {
        self.granted.revoke(grant);
        self.note_grants();
    }

    /// Waits for the user to choose a folder, and copies the app's home to a new one in it. Returns what to tell them.
    pub fn copy_files_out(&self, link: &Link) -> Result<Option<String>> {
        let Some(parent) = devices::pick_folder(&format!("Copy the files of {} into", link.name())) else {
            return Ok(None);
        };
        let mut folder = parent.join(format!("{} files", link.app));
        let mut number = 1;
        while folder.exists() {
            number += 1;
            folder = parent.join(format!("{} files {number}", link.app));
        }
        let link = link.to_string();
        tools::run(&self.window.setup, &["apps".as_ref(), "export".as_ref(), link.as_ref(), folder.as_ref()])
            .map(Some)
    }

    fn share(&self, kind: GrantKind, path: &Path) -> Result<u32> {
        let grant = self.granted.add(&self.window.setup, kind, path)?;
        self.note_grants();
        Ok(grant)
    }

    fn note_grants(&self) {
        self.screen.input(Event { kind: Event::GRANTS, ..Event::default() });
        self.update_facts(&mut self.state.lock());
    }
}
