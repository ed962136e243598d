//! The user's own files: the dialog that grants one, and reading and replacing those that are granted.

use crate::attendant::Outlet;
use crate::desktop::tab::Tab;
use crate::text;
use pico_abi::{AppId, BufferId};
use pico_launcher::Grant;
use pico_services::documents::{MAX_SIZE, Purpose, Request};
use pico_services::{Exchange, MAX_TAIL, Refusal};
use rustix::fs::OFlags;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

/// Nobody dismisses a dialog as quickly as this, so there was none.
const NO_DIALOG: Duration = Duration::from_millis(100);

/// The file that an app is reading and the one that it is writing, each with its grant's number.
#[derive(Default)]
pub struct Documents {
    reading: Option<(u32, File, u32)>,
    writing: Option<(u32, NamedTempFile, u32)>,
}

impl Documents {
    pub fn serve(
        &mut self,
        tab: &Arc<Tab>,
        outlet: &Outlet,
        exchange: Exchange,
        (request, tail): (Request<'_>, &[u8]),
    ) -> Result<(), Refusal> {
        let (known, app) = (
            tab.window.setup.profile.known_apps(),
            AppId(tab.state.lock().label.as_ref().ok_or(Refusal::Failed)?.app),
        );
        // From the disk each time, so that revoking takes hold at once, whoever does it.
        let grants = || known.grants(app).map_err(|_| Refusal::Failed);
        let find =
            |number: u32| grants()?.into_iter().find(|grant| grant.number == number).ok_or(Refusal::Denied);
        match request {
            Request::Choose { purpose, name, extensions } => {
                let dialog = dialog(&tab.state.lock().view.name, purpose, name, extensions);
                if !tab.screen.gestures().take() || std::mem::replace(&mut tab.state.lock().is_asking, true) {
                    return Err(Refusal::Denied);
                }
                let (tab, outlet) = (tab.clone(), outlet.clone());
                std::thread::spawn(move || {
                    outlet.send(exchange, &choose(&tab, app, purpose, dialog), &[], BufferId::NONE)
                });
            }
            Request::List => {
                let line = |grant: Grant| {
                    let name =
                        text::one_line(&grant.path.file_name().unwrap_or_default().to_string_lossy(), 255);
                    format!("{} {} {name}\n", grant.number, if grant.writable { 'w' } else { 'r' })
                };
                let mut list: String = grants()?.into_iter().map(line).collect();
                // The oldest are left out, if they don't fit.
                list.truncate(
                    list[..list.floor_char_boundary(MAX_TAIL)].rfind('\n').map_or(0, |end| end + 1),
                );
                outlet.reply(exchange, &(), list.as_bytes());
            }
            Request::Read { grant, offset } => {
                if offset == 0 {
                    let file = open(&find(grant)?.path, false).map_err(refusal)?;
                    let size = file.metadata().map_err(refusal)?.len();
                    self.reading = Some((
                        grant,
                        file,
                        u32::try_from(size).ok().filter(|&size| size <= MAX_SIZE).ok_or(Refusal::Full)?,
                    ));
                }
                let (_, file, size) = find(grant).and(
                    self.reading.as_ref().filter(|reading| reading.0 == grant).ok_or(Refusal::Malformed),
                )?;
                let mut piece = vec![0; (size.saturating_sub(offset) as usize).min(MAX_TAIL)];
                file.read_exact_at(&mut piece, offset.into()).map_err(refusal)?;
                outlet.reply(exchange, size, &piece);
            }
            Request::Write { grant, offset, last } => {
                let path = Some(find(grant)?).filter(|grant| grant.writable).ok_or(Refusal::Denied)?.path;
                let begun = if offset == 0 {
                    Some((grant, draft(&path).map_err(refusal)?, 0))
                } else {
                    self.writing.take()
                };
                let (_, mut file, _) = begun
                    .filter(|writing| (writing.0, writing.2) == (grant, offset))
                    .ok_or(Refusal::Malformed)?;
                let size =
                    Some(offset + tail.len() as u32).filter(|&size| size <= MAX_SIZE).ok_or(Refusal::Full)?;
                file.write_all(tail).map_err(refusal)?;
                self.writing = if last {
                    replace(file, &path).map(|()| None).map_err(refusal)?
                } else {
                    Some((grant, file, size))
                };
                outlet.reply(exchange, &(), &[]);
            }
        }
        Ok(())
    }
}

/// The title is the shell's own. The app's words are cut down to a file's name, and to plain extensions.
fn dialog(app: &str, purpose: Purpose, name: &str, extensions: &str) -> rfd::FileDialog {
    let title = match purpose {
        Purpose::Read => format!("Open a file for {app} to read"),
        Purpose::Edit => format!("Open a file for {app} to read and change"),
        Purpose::Save => format!("Save a file from {app}"),
    };
    let is_plain = |word: &&str| word.len() <= 16 && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let extensions: Vec<_> =
        extensions.split_whitespace().filter(is_plain).take(16).map(str::to_ascii_lowercase).collect();
    let mut dialog = rfd::FileDialog::new().set_title(title);
    if !extensions.is_empty() {
        let both_cases: Vec<_> =
            extensions.iter().flat_map(|word| [word.clone(), word.to_uppercase()]).collect();
        dialog = dialog
            .add_filter(format!("{} files", extensions.join(", ").to_uppercase()), &both_cases)
            .add_filter("All files", &["*"]);
    }
    let name = text::one_line(name, 100).replace('/', "_");
    if purpose == Purpose::Save {
        dialog.set_file_name(name.trim_start_matches(['.', '-', '~', ' ']))
    } else {
        dialog
    }
}

fn choose(tab: &Tab, app: AppId, purpose: Purpose, dialog: rfd::FileDialog) -> Result<u32, Refusal> {
    let (began, profile) = (Instant::now(), &tab.window.setup.profile);
    let path = if purpose == Purpose::Save { dialog.save_file() } else { dialog.pick_file() };
    let is_ours =
        |path: &PathBuf| profile.folder().canonicalize().is_ok_and(|folder| path.starts_with(folder));
    let granted = match path.map(|path| resolve(&path)) {
        None if began.elapsed() < NO_DIALOG => Err("No file dialog: install xdg-desktop-portal or zenity"),
        None => Ok(None),
        Some(Some(path)) if is_ours(&path) => Err("No app may have a file of Picodesk's own profile"),
        Some(path) => {
            let grant =
                path.and_then(|path| profile.known_apps().grant(app, path, purpose != Purpose::Read).ok());
            grant.map(Some).ok_or("That file could not be granted")
        }
    };
    let mut state = tab.state.lock();
    (state.is_asking, state.view.notice) = (false, granted.err().map(Into::into));
    tab.screen.forgive_stall();
    tab.window.remote.view_changed();
    // Choosing a file is an act of the user's too; cancelling must not let the app ask again.
    granted.map_err(|_| Refusal::Failed)?.inspect(|_| tab.screen.gestures().grant()).ok_or(Refusal::Cancelled)
}

/// Through any symbolic link, once and for all. The file needn't be there yet.
fn resolve(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().or_else(|| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)))
}

/// What has since become a link, a pipe or a device is not the file that was granted.
fn open(path: &Path, write: bool) -> io::Result<File> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let file = File::options().read(!write).write(write).custom_flags(flags).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

/// A new file beside the old one, with its permissions. It fails if the user couldn't write the old one.
fn draft(path: &Path) -> io::Result<NamedTempFile> {
    let old = match open(path, true) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        file => Some(file?.metadata()?.permissions()),
    };
    let folder = path.parent().unwrap_or(path);
    let file = tempfile::Builder::new()
        .prefix(".picodesk-")
        .permissions(old.clone().unwrap_or(Permissions::from_mode(0o666)))
        .tempfile_in(folder)?;
    old.map_or(Ok(()), |old| fs::set_permissions(file.path(), old)).map(|()| file)
}

fn replace(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.as_file().sync_data()?;
    draft.persist(path)?;
    File::open(path.parent().unwrap_or(path))?.sync_all()
}

fn refusal(error: io::Error) -> Refusal {
    match error.kind() {
        io::ErrorKind::NotFound => Refusal::Unknown,
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => Refusal::Denied,
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Refusal::Full,
        _ => Refusal::Failed,
    }
}
