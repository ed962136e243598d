//! The files service: an app's requests on the folders that the user has shared with it.

pub mod grants;
mod private;
mod tab_grants;

pub use private::private_paths;
pub use tab_grants::TabGrants;

use parking_lot::Mutex;
use pico_abi::BufferId;
use pico_client::Outlet;
use pico_files::SharedFolders;
use pico_services::files::{Errno, Handle, MAX_PATH, Outcome, Request, Volume};
use pico_services::{Exchange, MAX_TAIL};
use std::fs::File;
use std::io;
use std::sync::Arc;

/// What one container is granted. The user may change that while its requests are served.
pub type Folders = Arc<Mutex<SharedFolders>>;

/// For folders that stay as they are.
pub fn fixed(folders: SharedFolders) -> Folders {
    Arc::new(Mutex::new(folders))
}

/// Makes a file into a sealed buffer that the service's port holds. Only a command with a kernel of its own has one.
pub type Lender = Box<dyn Fn(File) -> io::Result<BufferId> + Send>;

pub(crate) fn serve(
    folders: &mut SharedFolders,
    lender: Option<&Lender>,
    outlet: &Outlet,
    exchange: Exchange,
    request: Request<'_>,
    tail: &[u8],
) {
    if let (Request::Map(file), Some(lender)) = (request, lender) {
        if let Err(errno) = lend(folders, file, lender, outlet, exchange) {
            outlet.reply(exchange, &Err::<Outcome, _>(errno), &[]);
        }
        return;
    }
    let most = match request {
        Request::Read { most, .. } | Request::Load { most, .. } => MAX_TAIL.min(most as usize),
        Request::List { .. } | Request::ListStatus { .. } | Request::ListAll(_) | Request::Shared(_) => {
            MAX_TAIL
        }
        Request::ReadLink(_) | Request::ReadTarget(_) => MAX_PATH,
        _ => 0,
    };
    let mut bytes = vec![0; most];
    let outcome = folders.call(request, tail, &mut bytes);
    let length = match outcome {
        Ok(Outcome::Count(count)) => count as usize,
        Ok(Outcome::Loaded { status, has_bytes: true, .. }) => status.stat.size as usize,
        _ => 0,
    };
    bytes.truncate(length);
    outlet.reply(exchange, &outcome, &bytes);
}

/// Replies with the file as a buffer. After `NOTSUP`, the app can still read the file instead.
fn lend(
    folders: &SharedFolders,
    file: Handle,
    lender: &Lender,
    outlet: &Outlet,
    exchange: Exchange,
) -> Result<(), Errno> {
    let buffer = lender(folders.file_to_map(file)?).map_err(|error| {
        log::debug!("a file will be read and not mapped, since it can't be lent: {error}");
        Errno::NOTSUP
    })?;
    let sent = outlet.send(exchange, &Ok(Ok::<_, Errno>(Outcome::Done)), &[], buffer);
    outlet.port().release(buffer);
    sent.map_err(|_| Errno::NOTSUP)
}
