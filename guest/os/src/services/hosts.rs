//! The names of hosts on the internet.

use super::{Client, limited, take_reply};
use crate::local::Local;
use crate::time::{self, SECOND};
use crate::{Errno, Result, event_loop};
use alloc::vec::Vec;
use pico_abi::Service;
use pico_services::network::{MAX_HOST, PORT, Request};
use pico_sys::Line;

/// How long an answer waits for the app to ask again.
const ANSWER_LIFE: u64 = 10 * SECOND;
const MAX_ANSWERS: usize = 64;

static LOOKUPS: Local<Lookups> = Local::new(Lookups { pending: None, answers: Vec::new() });

/// The lookups that nobody waits for. One runs at a time, so that they leave lines for the app's other requests.
struct Lookups {
    pending: Option<Pending>,
    answers: Vec<Answer>,
}

struct Pending {
    name: Vec<u8>,
    line: Line,
}

struct Answer {
    name: Vec<u8>,
    addresses: Result<Vec<[u8; 16]>>,
    expires_at: u64,
}

/// Returns the host's addresses, in IPv6's form.
pub fn look_up(client: &Client, name: &str) -> Result<Vec<[u8; 16]>> {
    let reply = client.ask::<()>(Service::UPLINK, PORT, &Request::LookUp, limited(name, MAX_HOST)?)?;
    Ok(addresses_in(&reply.tail))
}

/// Like [`look_up`], but it gives `AGAIN` in place of waiting.
pub fn try_look_up(client: &Client, name: &str) -> Result<Vec<[u8; 16]>> {
    let name = limited(name, MAX_HOST)?.to_vec();
    event_loop::turn();
    LOOKUPS.with(|lookups| {
        lookups.collect(client, time::now());
        if let Some(index) = lookups.answers.iter().position(|answer| answer.name == name) {
            return lookups.answers.remove(index).addresses;
        }
        if lookups.pending.is_none()
            && let Some(mut line) = client.waits.borrow_mut().pop()
        {
            line.request(Service::UPLINK, PORT, &Request::LookUp, &name);
            lookups.pending = Some(Pending { name, line });
        }
        Err(Errno::AGAIN)
    })
}

impl Lookups {
    /// Drops the stale answers, and takes one that has come.
    fn collect(&mut self, client: &Client, now: u64) {
        self.answers.retain(|answer| answer.expires_at > now);
        let Some(Pending { name, mut line }) = self.pending.take_if(|pending| !pending.line.is_waiting())
        else {
            return;
        };
        let addresses = take_reply::<()>(&mut line).map(|reply| addresses_in(&reply.tail));
        client.waits.borrow_mut().push(line);
        event_loop::tasks::notify_waiters();
        if self.answers.len() == MAX_ANSWERS {
            self.answers.remove(0);
        }
        self.answers.push(Answer { name, addresses, expires_at: now + ANSWER_LIFE });
    }
}

fn addresses_in(tail: &[u8]) -> Vec<[u8; 16]> {
    let (addresses, _) = tail.as_chunks();
    addresses.into()
}
