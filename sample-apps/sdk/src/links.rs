//! Other apps, by their links.

use crate::net::Peer;
use crate::{check, output};
use pico_services::links::MAX_LINK;
use pico_services::network::{self, Endpoint};
use std::io;

#[link(wasm_import_module = "pico")]
unsafe extern "C" {
    fn app_find(link: *const u8, length: usize, out: *mut network::Peer) -> i32;
    fn app_link(address: *const [u8; 16], link: *mut u8, capacity: usize, length: *mut usize) -> i32;
    fn link_open(link: *const u8, length: usize) -> i32;
}

/// The link that opened this app.
pub fn own() -> Option<String> {
    std::env::var("PICO_LINK").ok()
}

/// Starts an app unless it runs, and returns once it listens. [`Peer::at`] gives the address of one of its ports.
pub fn find(link: &str) -> io::Result<Peer> {
    // SAFETY: the import reads the link, and writes one peer.
    output(|out| unsafe { app_find(link.as_ptr(), link.len(), out) }).map(Peer::from)
}

/// An app's link, from the shell. It has a `#k=` part if DNSSEC has not vouched for its host.
pub fn of(app: Peer) -> io::Result<String> {
    let (address, mut link) = (Endpoint::from(app.address).address, vec![0; MAX_LINK]);
    // SAFETY: the import reads the address, and writes the length and at most `MAX_LINK` bytes.
    let length =
        output(|length| unsafe { app_link(&raw const address, link.as_mut_ptr(), MAX_LINK, length) })?;
    Ok(String::from_utf8_lossy(&link[..length]).into())
}

/// Shows the user a `pico://` link in a tab, or an `https://` link in their browser. It is denied unless they have
/// just clicked or typed in this app.
pub fn open(link: &str) -> io::Result<()> {
    // SAFETY: the import only reads the link.
    check(unsafe { link_open(link.as_ptr(), link.len()) })
}
