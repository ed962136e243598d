//! What a local Linux program sees: its root, the shared folders, its working folder, and its own file.

use super::kind::{LinuxProgram, cant_run};
use super::shares::{NO_WORKING_FOLDER, Share, join_as_text, value_of};
use crate::arguments;
use anyhow::{Context, Result, ensure};
use pico_files::SharedFolders;
use pico_profile::config::Setup;
use pico_services::files::{At, Request, Volume, escape};
use pico_shell_services::host::LaunchConfig;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Where a program is put that is in none of the container's folders: the first of these that no share has.
const PROGRAM_FOLDERS: [&str; 2] = ["/app", "/program"];

/// The container's folders, while they are being put together.
struct Layout {
    folders: SharedFolders,
    /// In the order of their handles. The hosts' paths are canonical, and the guests' absolute.
    shares: Vec<Share>,
}

/// Adds the folders, the command and the variables that a Linux program starts with.
pub fn configure(
    setup: &Setup,
    arguments: &arguments::Run,
    program: &LinuxProgram,
    config: &mut LaunchConfig,
) -> Result<()> {
    let mut shares = Share::parse_all(&arguments.dir, &arguments.dir_ro);
    let working_folder = match value_of(&config.environment, "PWD") {
        Some(given) => Some(Path::new("/").join(given)),
        None => working_folder(&shares)?,
    };
    for share in &mut shares {
        share.guest = join_as_text(working_folder.as_deref().unwrap_or(Path::new("/")), &share.guest);
    }
    let mut layout = Layout::new(setup, arguments.root.as_deref(), shares)?;
    let path = match &program.path_in_root {
        Some(path) => path.clone(),
        None => layout.find_or_share(&arguments.program).with_context(|| cant_run(arguments))?,
    };
    config.arguments.extend_from_slice(&program.interpreter);
    config.arguments.push(path.into());

    if let Some(folder) = working_folder {
        layout.provide(&folder)?;
        set_default(config, "PWD", folder.as_os_str());
    }
    if config.flags != 0
        && let Some(terminal) = std::env::var_os("TERM")
    {
        set_default(config, "TERM", &terminal);
    }
    config.folders = Some(pico_shell_services::files::fixed(layout.folders));
    Ok(())
}

fn set_default(config: &mut LaunchConfig, name: &str, value: &OsStr) {
    if value_of(&config.environment, name).is_none() {
        config.environment.push([name.as_ref(), "=".as_ref(), value].into_iter().collect());
    }
}

/// The container's name for the user's working folder. `None` if no share has to do with that, so that the program
/// needn't learn its path.
fn working_folder(shares: &[Share]) -> Result<Option<PathBuf>> {
    let here = std::env::current_dir();
    if shares.iter().any(|share| share.guest.is_relative()) {
        return here.map(Some).context(NO_WORKING_FOLDER);
    }
    let Ok(here) = here else { return Ok(None) };
    let name_in = |share: &Share| {
        let rest = here.strip_prefix(share.host.canonicalize().ok()?).ok()?;
        Some(join_as_text(&share.guest, rest))
    };
    Ok(shares.iter().find_map(name_in))
}

impl Layout {
    /// A share that is named `/` is the root.
    fn new(setup: &Setup, root: Option<&Path>, mut shares: Vec<Share>) -> Result<Self> {
        let top = Path::new("/");
        shares.extend(root.map(Share::root));
        // The root comes first, and each folder before those that are mounted in it.
        shares.sort_by_key(|share| share.guest.components().count());
        let roots = shares.iter().filter(|share| share.guest == top).count();
        ensure!(roots <= 1, "two folders can't both be the program's /");

        let mut folders = SharedFolders::without(pico_shell_services::files::private_paths(setup));
        if roots == 0 {
            folders.share_system().context("can't share this machine's programs")?;
        }
        for share in &mut shares {
            if share.guest == top && !share.writable {
                let context = || format!("can't use {} as the root", share.host.display());
                folders.share_root(&share.host).with_context(context)?;
            } else {
                share.add_to(&mut folders)?;
            }
            share.host = share.host.canonicalize()?;
        }
        if roots == 0 {
            shares.insert(0, Share::root(top));
        }
        Ok(Self { folders, shares })
    }

    /// Returns a program's path in the container, after sharing its file alone if it is not there yet.
    fn find_or_share(&mut self, program: &Path) -> Result<PathBuf> {
        let file = program.canonicalize()?;
        // A program may go by the name that it was run under, as `busybox` and Python's virtual environments do.
        if let Some(link) = self.follow_inside(program) {
            return Ok(link);
        }
        if let Some(path) = self.guest_path(&file) {
            return Ok(path);
        }
        let is_free = |folder: &&str| !self.shares.iter().any(|share| share.guest.starts_with(folder));
        let folder =
            PROGRAM_FOLDERS.into_iter().find(is_free).context("shared folders hide /app and /program")?;
        let path = Path::new(folder).join(program.file_name().unwrap_or_default());
        self.folders.share_file(&file, &path, false)?;
        Ok(path)
    }

    /// The container's name for a path of the host's, if each symbolic link leads to the same file there as here.
    fn follow_inside(&mut self, path: &Path) -> Option<PathBuf> {
        let path = std::path::absolute(path).ok()?;
        let folder = path.parent()?.canonicalize().ok()?;
        let name = path.file_name()?;
        let guest_path = self.guest_path(&folder.join(name))?;
        let Ok(target) = fs::read_link(folder.join(name)) else { return Some(guest_path) };
        let next = self.follow_inside(&folder.join(&target))?;
        let guest_target = join_as_text(guest_path.parent()?, &target);
        // A target such as `/bin/sh` goes through a link of its own, so it is not spelt as `next` is.
        let is_as_on_host = guest_target.canonicalize().ok() == next.canonicalize().ok();
        let leads_there = guest_target == next || is_as_on_host && self.has(&guest_target);
        leads_there.then_some(guest_path)
    }

    /// Where the container has a file of the host's, whose folder is canonical.
    fn guest_path(&mut self, host_path: &Path) -> Option<PathBuf> {
        (0..self.shares.len()).rev().find_map(|index| {
            let share = &self.shares[index];
            let path = join_as_text(&share.guest, host_path.strip_prefix(&share.host).ok()?);
            (self.holder(&path) == index && self.has(&path)).then_some(path)
        })
    }

    /// Which share a path of the container's is in.
    fn holder(&self, path: &Path) -> usize {
        self.shares.iter().rposition(|share| path.starts_with(&share.guest)).unwrap_or(0)
    }

    /// Whether the shares have anything at a path of the container's.
    fn has(&mut self, path: &Path) -> bool {
        let holder = self.holder(path);
        let Ok(rest) = path.strip_prefix(&self.shares[holder].guest) else { return false };
        let rest: String = escape(Path::new(".").join(rest).as_os_str().as_bytes()).collect();
        self.folders.call(Request::StatusAt(At { folder: holder as u64, path: &rest }), &[], &mut []).is_ok()
    }

    /// With only `--dir ../data`, the working folder must still exist for that path to start from.
    fn provide(&mut self, working_folder: &Path) -> Result<()> {
        let is_made_up = self.shares.iter().any(|share| share.guest.starts_with(working_folder));
        let is_the_runtimes = ["/tmp", "/data"].iter().any(|folder| working_folder == Path::new(folder));
        if !is_made_up && !is_the_runtimes && self.holder(working_folder) == 0 && !self.has(working_folder) {
            self.folders.share_nothing(working_folder)?;
        }
        Ok(())
    }
}
