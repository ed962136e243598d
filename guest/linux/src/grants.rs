//! Mounts the folders that the shell shares, and follows the user's granting and revoking of them.

use crate::errno::*;
use crate::fs::{self, Caching, Mount, Node, SystemRoot, VolumeBackend, WatchedGrant};
use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::vec::Vec;
use pico_os::Local;
use pico_os::files::shared_folders::{self, Share, SharedFolders};
use pico_services::files::{Handle, Request, Times};

static GRANTS: Local<Option<Grants>> = Local::new(None);

struct Grants {
    folders: SharedFolders,
    /// Each with the top of its mount.
    mounted: Vec<(Share, Rc<Node>)>,
    /// The count of changes at which they were listed.
    listed_at: u32,
}

/// Returns the shared folders, each before those that are mounted in it.
pub fn list(folders: &SharedFolders) -> Vec<Share> {
    let mut shares = folders.list();
    for share in shares.iter_mut().filter(|share| !share.path.starts_with(b"/")) {
        share.path.insert(0, b'/');
    }
    shares.sort_by_key(|share| share.path.len());
    shares
}

/// Returns the top of the shared folder that is the programs' `/`, if there is one.
pub fn shared_root(folders: &SharedFolders, shares: &[Share]) -> Result<Option<Rc<Node>>> {
    let Some(share) = shares.iter().find(|share| share.path == b"/") else { return Ok(None) };
    let backend = backend_of(folders, share.handle);
    if !is_read_only(&backend, share.handle) {
        return top_of(folders, share.handle).map(Some);
    }
    let attributes = backend.top_attributes()?;
    let mount = Mount::new("root", SystemRoot::new(backend, folders.clone()), Caching::Always, true);
    Ok(Some(fs::top_of(mount, attributes)))
}

/// Mounts all of them but the root.
pub fn mount(folders: SharedFolders, shares: Vec<Share>) -> Result {
    let mut grants = Grants { folders, mounted: Vec::new(), listed_at: shared_folders::change_count() };
    grants.update(shares)?;
    GRANTS.set(grants);
    Ok(())
}

/// Brings the mounts up to date, if the user may have changed the grants.
pub fn follow() {
    let changes = shared_folders::change_count();
    let Some(mut grants) = GRANTS.with(|grants| grants.take_if(|grants| grants.listed_at != changes)) else {
        return;
    };
    grants.listed_at = changes;
    if let Err(errno) = grants.update(list(&grants.folders)) {
        log::warn!("a grant can't be mounted: error {}", errno.0);
    }
    GRANTS.set(grants);
}

/// Returns what the shell shares now, and whether each is read-only.
pub fn describe() -> Vec<(Share, bool)> {
    let Some(folders) = GRANTS.try_with(|grants| grants.folders.clone()) else { return Vec::new() };
    let describe = |share: Share| {
        let is_read_only = is_read_only(&backend_of(&folders, share.handle), share.handle);
        (share, is_read_only)
    };
    list(&folders).into_iter().map(describe).collect()
}

impl Grants {
    fn update(&mut self, shares: Vec<Share>) -> Result {
        for (_, top) in self.mounted.iter().filter(|(share, _)| !shares.contains(share)) {
            top.unmount();
        }
        // One that was inside a revoked folder has gone with that, and is mounted again.
        self.mounted.retain(|(_, top)| !top.is_removed());
        for share in shares {
            if share.path != b"/" && !self.mounted.iter().any(|(mounted, _)| *mounted == share) {
                let top = top_of(&self.folders, share.handle)?;
                fs::mount_at(&share.path, top.clone())?;
                self.mounted.push((share, top));
            }
        }
        Ok(())
    }
}

fn backend_of(folders: &SharedFolders, handle: Handle) -> VolumeBackend {
    VolumeBackend::new(Box::new(folders.clone()), Some(handle))
}

/// A change of nothing is refused only for a read-only share.
fn is_read_only(backend: &VolumeBackend, handle: Handle) -> bool {
    matches!(
        backend.request(Request::SetTimes(handle, Times { accessed: None, modified: None })),
        Err(EROFS | EPERM)
    )
}

fn top_of(folders: &SharedFolders, handle: Handle) -> Result<Rc<Node>> {
    let backend = backend_of(folders, handle);
    let attributes = backend.top_attributes()?;
    let is_read_only = is_read_only(&backend, handle);
    Ok(fs::top_of(Mount::new("host", WatchedGrant(backend), Caching::Briefly, is_read_only), attributes))
}
