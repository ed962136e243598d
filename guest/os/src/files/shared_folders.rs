//! Folders of the host that the shell shares. Its replies are checked as a stranger's would be.

use crate::services::Client;
use crate::setup;
use alloc::vec::Vec;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use pico_abi::{BufferId, Service};
use pico_services::MAX_TAIL;
use pico_services::files::{self, Errno, Handle, MAX_PATH, Outcome, Request, Volume};
use pico_services::session::Setup;

/// No shell shares this many.
const MAX_SHARES: Handle = 1 << 16;

static CHANGES: AtomicU32 = AtomicU32::new(0);

#[derive(Clone)]
pub struct SharedFolders {
    client: Client,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Share {
    /// What the app calls the folder.
    pub path: Vec<u8>,
    pub handle: Handle,
}

/// Call it when the user may have granted or revoked a folder.
pub(crate) fn note_change() {
    CHANGES.fetch_add(1, Relaxed);
}

/// What [`SharedFolders::list`] has said holds for as long as this stays the same.
pub fn change_count() -> u32 {
    CHANGES.load(Relaxed)
}

pub(crate) fn may_have_any() -> bool {
    setup::has(Setup::SHARED_FOLDERS) || change_count() > 0
}

impl SharedFolders {
    pub fn new(client: Client) -> Self {
        Self { client }
    }

    /// Returns the folders that are shared now, in the shell's order.
    pub fn list(&self) -> Vec<Share> {
        let mut shares = Vec::new();
        if !may_have_any() {
            return shares;
        }
        let mut path = [0; MAX_PATH];
        for handle in 0..MAX_SHARES {
            match self.ask(&Request::Shared(handle), &[], &mut path) {
                Ok(Outcome::Count(length)) => {
                    shares.push(Share { path: path[..length as usize].into(), handle })
                }
                // That one has been revoked.
                Err(Errno::BADF) => {}
                _ => break,
            }
        }
        shares
    }

    /// Asks for an open file as a sealed buffer.
    pub fn map(&self, file: Handle) -> Option<BufferId> {
        let mut line = self.client.line();
        line.request(Service::SHELL, files::PORT, &Request::Map(file), &[]);
        let (_, _, envelope) = line.shell_answer::<Result<Outcome, Errno>>().ok()?;
        envelope.sealed()
    }

    fn ask(&self, request: &Request<'_>, input: &[u8], out: &mut [u8]) -> Result<Outcome, Errno> {
        let mut line = self.client.line();
        line.request(Service::SHELL, files::PORT, request, input);
        let (outcome, tail, _) = line.shell_answer::<Result<Outcome, Errno>>().map_err(|_| Errno::IO)?;
        // An error must not read as success, or as the app's own fault.
        let outcome = outcome
            .map_err(|errno| if matches!(errno, Errno(0) | Errno::FAULT) { Errno::IO } else { errno })?;
        let outcome = match outcome {
            Outcome::Count(_) if !matches!(request, Request::Write { .. }) => {
                Outcome::Count(tail.len() as u64)
            }
            Outcome::Loaded { status, has_bytes: true, .. } if status.stat.size != tail.len() as u64 => {
                return Err(Errno::IO);
            }
            Outcome::Loaded { .. } => outcome,
            _ => return Ok(outcome),
        };
        out.get_mut(..tail.len()).ok_or(Errno::IO)?.copy_from_slice(tail);
        Ok(outcome)
    }
}

impl Volume for SharedFolders {
    fn call(&mut self, request: Request<'_>, input: &[u8], out: &mut [u8]) -> Result<Outcome, Errno> {
        match request {
            Request::Write { file, mut offset } => {
                let mut outcome = Outcome::Done;
                for piece in input.chunks(MAX_TAIL) {
                    outcome = self.ask(&Request::Write { file, offset }, piece, &mut [])?;
                    offset = offset.map(|offset| offset.saturating_add(piece.len() as u64));
                }
                Ok(outcome)
            }
            Request::Read { file, offset, .. } => {
                let mut count = 0;
                for piece in out.chunks_mut(MAX_TAIL) {
                    let read = Request::Read {
                        file,
                        offset: offset.saturating_add(count),
                        most: piece.len() as u32,
                    };
                    let Outcome::Count(more) = self.ask(&read, &[], piece)? else { return Err(Errno::IO) };
                    count += more;
                    if more < piece.len() as u64 {
                        break;
                    }
                }
                Ok(Outcome::Count(count))
            }
            Request::Symlink { target, .. } if files::unescape(target).nth(MAX_PATH).is_some() => {
                Err(Errno::NAMETOOLONG)
            }
            _ => self.ask(&request, input, out),
        }
    }
}
