//! Builds the tree of files that programs see.

use crate::errno::*;
use crate::fs::{self, Caching, Image, Inode, Mount, Node, SystemRoot, USER, VolumeBackend};
use crate::proc::{self, HOST_NAME};
use crate::{devices, net};
use alloc::boxed::Box;
use alloc::format;
use alloc::rc::Rc;
use alloc::vec::Vec;
use pico_image::listing::Listing;
use pico_os::files::{SharedFolders, StoredVolume};
use pico_os::services::Client;
use pico_os::setup;
use pico_services::files::{Handle, MAX_PATH, Outcome, Request, Times};
use pico_services::session::Setup;

pub const HOME: &str = "/data";
pub const USER_NAME: &str = "user";

/// A folder that the shell shares.
struct Share {
    path: Vec<u8>,
    handle: Handle,
}

pub fn build(listing: Listing<'static>, client: &Client) -> Result {
    let folders = SharedFolders::new(client.clone());
    let mut shares = list_shares(&folders);
    let root = match shares.iter().position(|share| share.path == b"/") {
        Some(index) => shared_root(&folders, shares.remove(index).handle)?,
        None => {
            let image = Image(listing);
            let attributes = image.attributes_at(0)?;
            fs::top_of(Mount::new("root", image, Caching::Always, true), attributes)
        }
    };
    fs::lookup::set_root(root);
    devices::mount()?;
    proc::mount()?;
    for path in ["/tmp", "/run", "/var/tmp"] {
        fs::mount_at(path.as_bytes(), fs::memory_mount(0o1777)?)?;
    }
    fs::mount_at(HOME.as_bytes(), home()?)?;
    add_system_files()?;
    shares.sort_by_key(|share| share.path.len());
    for share in shares {
        fs::mount_at(&share.path, shared_folder(&folders, share.handle)?)?;
    }
    Ok(())
}

fn backend_of(folders: &SharedFolders, handle: Handle) -> VolumeBackend {
    VolumeBackend::new(Box::new(folders.clone()), Some(handle))
}

fn list_shares(folders: &SharedFolders) -> Vec<Share> {
    let backend = backend_of(folders, 0);
    let share = |handle: Handle| {
        let mut path = alloc::vec![0; MAX_PATH];
        let Ok(Outcome::Count(length)) = backend.call(Request::Shared(handle), &[], &mut path) else {
            return None;
        };
        path.truncate(length as usize);
        if !path.starts_with(b"/") {
            path.insert(0, b'/');
        }
        Some(Share { path, handle })
    };
    if setup::has(Setup::SHARED_FOLDERS) { (0..).map_while(share).collect() } else { Vec::new() }
}

/// A change of nothing is refused only for a read-only share.
fn is_read_only(backend: &VolumeBackend, handle: Handle) -> bool {
    matches!(
        backend.request(Request::SetTimes(handle, Times { accessed: None, modified: None })),
        Err(EROFS | EPERM)
    )
}

fn shared_root(folders: &SharedFolders, handle: Handle) -> Result<Rc<Node>> {
    let backend = backend_of(folders, handle);
    if !is_read_only(&backend, handle) {
        return shared_folder(folders, handle);
    }
    let attributes = backend.top_attributes()?;
    Ok(fs::top_of(
        Mount::new("root", SystemRoot::new(backend, folders.clone()), Caching::Always, true),
        attributes,
    ))
}

fn shared_folder(folders: &SharedFolders, handle: Handle) -> Result<Rc<Node>> {
    let backend = backend_of(folders, handle);
    let attributes = backend.top_attributes()?;
    let is_read_only = is_read_only(&backend, handle);
    Ok(fs::top_of(Mount::new("host", backend, Caching::Briefly, is_read_only), attributes))
}

fn home() -> Result<Rc<Node>> {
    if !setup::has(Setup::STORAGE) {
        return fs::memory_mount(0o755);
    }
    // The volume is left alone until a program uses it, since only one instance of the app can have it.
    let assumed = fs::Attributes {
        number: 1,
        mode: linux_raw_sys::general::S_IFDIR | 0o755,
        links: 1,
        ..Default::default()
    };
    Ok(fs::top_of(
        Mount::new("data", VolumeBackend::new(Box::new(StoredVolume), None), Caching::Always, false),
        assumed,
    ))
}

/// Adds the files that describe the machine and its one user.
fn add_system_files() -> Result {
    let account = |name: &str, id: u32, home: &str| format!("{name}:x:{id}:{id}:{name}:{home}:/bin/sh\n");
    let settings = [
        (
            "passwd",
            [account("root", 0, "/root"), account(USER_NAME, USER, HOME), account("nobody", 65534, "/")]
                .concat(),
        ),
        ("group", format!("root:x:0:\n{USER_NAME}:x:{USER}:\nnogroup:x:65534:\n")),
        ("hostname", format!("{HOST_NAME}\n")),
        ("hosts", format!("127.0.0.1 localhost {HOST_NAME}\n::1 localhost\n")),
        ("resolv.conf", format!("nameserver {}\n", net::resolver::ADDRESS.ip())),
        ("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n".into()),
        // It is the same for every user, so that it identifies none.
        ("machine-id", format!("{:032x}\n", 1)),
    ];
    let etc = fs::pinned_folder(b"/etc")?;
    for (name, text) in settings {
        fs::pin_in(&etc, name.as_bytes(), Inode::text(text.into()));
    }
    fs::pin_in(&etc, b"mtab", Inode::link(b"/proc/self/mounts"));
    fs::pin_in(&fs::lookup::root()?, b"sys", Inode::local(linux_raw_sys::general::S_IFDIR | 0o555));
    let cpus = fs::pinned_folder(b"/sys/devices/system/cpu")?;
    for name in ["online", "possible", "present"] {
        fs::pin_in(&cpus, name.as_bytes(), Inode::text("0\n".into()));
    }
    Ok(())
}
