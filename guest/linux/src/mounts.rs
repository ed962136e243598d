//! Builds the tree of files that programs see.

use crate::errno::*;
use crate::fs::{self, Caching, HOME, Image, Inode, Mount, Node, USER, VolumeBackend, WatchedHome};
use crate::proc::{self, HOST_NAME};
use crate::{devices, grants, net, repeatable};
use alloc::format;
use alloc::rc::Rc;
use pico_image::listing::Listing;
use pico_os::files::SharedFolders;
use pico_os::services::Client;
use pico_os::setup;
use pico_services::session::Setup;

pub const USER_NAME: &str = "user";
/// The folders of the home where desktop apps keep what they can make again. Many won't start without them.
const SETTINGS_FOLDERS: [&str; 2] = [".cache", ".config"];

pub fn build(listing: Listing<'static>, client: &Client, is_graphical: bool) -> Result {
    let folders = SharedFolders::new(client.clone());
    let shares = grants::list(&folders);
    let root = match grants::shared_root(&folders, &shares)? {
        Some(root) => root,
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
    let home = home()?;
    if is_graphical && is_in_use_elsewhere(&home) {
        mount_spare_home()?;
    } else {
        fs::mount_at(HOME.as_bytes(), home)?;
    }
    add_system_files()?;
    grants::mount(folders, shares)
}

fn home() -> Result<Rc<Node>> {
    if !setup::has(Setup::STORAGE) {
        fs::memory_mount(0o755)
    } else if repeatable::is_under_way() {
        Ok(fs::stored_home(WatchedHome(VolumeBackend::of_data())))
    } else {
        Ok(fs::stored_home(VolumeBackend::of_data()))
    }
}

/// Whether another instance of the app has the home. If none has, this one takes it.
fn is_in_use_elsewhere(home: &Node) -> bool {
    matches!(home.mount.backend.attributes(home), Err(EBUSY))
}

/// Gives a second tab a home whose settings are in memory. The rest is read-only, so that no document is saved there
/// and lost.
fn mount_spare_home() -> Result {
    let home = fs::pinned_folder(HOME.as_bytes())?;
    for name in SETTINGS_FOLDERS {
        home.set_child(name.as_bytes(), Some(fs::memory_mount(0o700)?));
    }
    Ok(())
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
