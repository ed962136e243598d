//! The channel to the core, which is also the cache's only way to the network.

use crate::origin::Network;
use parking_lot::Mutex;
use pico_control::cache::{FromCache, Need, ToCache};
use pico_jail::{Channel, Descriptors};
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;

pub struct CoreLink {
    pub channel: Channel,
    last_id: AtomicU64,
    needs: Mutex<HashMap<u64, mpsc::Sender<Result<OwnedFd, String>>>>,
}

impl CoreLink {
    pub fn new(channel: Channel) -> Self {
        Self { channel, last_id: AtomicU64::new(0), needs: Mutex::default() }
    }

    pub fn send(&self, message: &FromCache) {
        // If the core has gone, the main thread is about to find out.
        let _ = self.channel.send_message(&pico_control::encode(message), &[]);
    }

    pub fn receive(&self) -> io::Result<(ToCache, Descriptors)> {
        let (message, descriptors) = self.channel.receive_message()?;
        Ok((pico_control::decode(&message).ok_or(io::ErrorKind::InvalidData)?, descriptors))
    }

    /// Hands the core's answer to the thread that waits for it.
    pub fn deliver(&self, id: u64, result: Result<(), String>, descriptor: Option<OwnedFd>) {
        if let Some(asker) = self.needs.lock().remove(&id) {
            let _ = asker.send(
                result.and_then(|()| descriptor.ok_or_else(|| "the cache has too many files open".into())),
            );
        }
    }

    fn need(&self, need: Need) -> io::Result<OwnedFd> {
        let (id, (asker, answer)) = (self.last_id.fetch_add(1, Ordering::Relaxed), mpsc::channel());
        self.needs.lock().insert(id, asker);
        self.send(&FromCache::Need(id, need));
        answer.recv().map_err(io::Error::other)?.map_err(io::Error::other)
    }
}

impl Network for &'static CoreLink {
    fn connect(&self, host: &str, port: u16) -> io::Result<TcpStream> {
        self.need(Need::Connection { host: host.into(), port }).map(TcpStream::from)
    }

    fn roots(&self) -> io::Result<Vec<Vec<u8>>> {
        let mut encoded = Vec::new();
        File::from(self.need(Need::Roots)?).take(u64::MAX).read_to_end(&mut encoded)?;
        pico_control::decode(&encoded).ok_or(io::ErrorKind::InvalidData.into())
    }
}
