//! Takes requests one at a time, and answers each.

use crate::batch::Batch;
use crate::fault::{Fault, Result};
use crate::store::Store;
use pico_abi::{AppId, BufferId, Error, MAX_PACKET};
use pico_jail::{Port, Received};
use pico_services::storage::{END, MAX_BLOCK, MAX_BLOCKS, MAX_BYTES, MAX_DROPS, PORT, Request, Span, Usage};
use pico_services::{Datagram, Exchange, MAX_TAIL, Refusal, Reply};
use std::fs::File;
use std::os::unix::fs::FileExt;
use zerocopy::FromBytes;

struct Desk<'a> {
    port: &'a Port,
    store: Store,
    /// The contents of a request's buffer.
    bulk: Vec<u8>,
}

pub fn serve(port: &Port, store: Store) -> std::result::Result<(), Error> {
    let (mut desk, mut packet) = (Desk { port, store, bulk: Vec::new() }, vec![0; MAX_PACKET]);
    loop {
        let Received { length, envelope, file } = port.receive(&mut packet, true)?;
        if let Some(datagram) = Datagram::parse(&packet[..length]) {
            let buffer = file.as_ref().map(|file| (file, envelope.buffer_length));
            let answered = desk.answer(envelope.sender, &datagram, buffer);
            answered.unwrap_or_else(|fault| refuse(port, datagram.exchange, &fault));
        }
        if file.map(drop).is_some() {
            port.release(envelope.buffer);
        }
    }
}

/// On a disk too full to make a store, there is nothing to read and no room to write.
pub fn refuse_one(port: &Port, fault: &Fault, is_empty: bool) -> std::result::Result<(), Error> {
    let mut packet = vec![0; MAX_PACKET];
    let Some(datagram) = Datagram::parse(port.receive_request(&mut packet)?.0) else { return Ok(()) };
    match (fault, datagram.decode()) {
        (Fault::DiskFull, Ok((Request::Read(_), _))) if is_empty => {
            reply(port, datagram.exchange, Ok(Usage::default()), &[], BufferId::NONE);
        }
        _ => refuse(port, datagram.exchange, fault),
    }
    Ok(())
}

impl Desk<'_> {
    fn answer(&mut self, app: AppId, datagram: &Datagram<'_>, buffer: Option<(&File, u64)>) -> Result {
        let (port, store, exchange) = (self.port, &mut self.store, datagram.exchange);
        let (request, tail) =
            datagram.decode().ok().filter(|_| exchange.port == PORT).ok_or(Fault::Malformed)?;
        let blocks = match request {
            Request::Read(number @ ..END) => store.read(app, number)?,
            Request::Read(_) => return Err(Fault::Malformed),
            Request::Gather => {
                let table = <[Span]>::ref_from_bytes(tail).map_err(|_| Fault::Malformed)?;
                let (length, pieces) = (total(table)?, store.locate(app, table)?);
                if length > MAX_TAIL {
                    let usage = store.usage(app)?;
                    let send = |buffer| reply(port, exchange, Ok(usage), &[], buffer);
                    if !port
                        .with_buffer(length as u64, |file| store.heap.pour(&pieces, file), send)
                        .unwrap_or(false)
                    {
                        reply(port, exchange, Err(Refusal::Later), &[], BufferId::NONE);
                    }
                    return Ok(());
                }
                store.heap.collect(&pieces)?
            }
            Request::Write { drops, puts, durable } => {
                let (drops, puts) = (drops as usize, puts as usize);
                let (table, rest) =
                    <[Span]>::ref_from_prefix_with_elems(tail, drops + puts).map_err(|_| Fault::Malformed)?;
                let (drops, puts) = table.split_at(drops);
                let length = total(puts)?;
                let blocks = match buffer {
                    _ if drops.len() > MAX_DROPS => return Err(Fault::Malformed),
                    None if rest.len() == length => rest,
                    Some((file, size)) if size == length as u64 => {
                        self.bulk.resize(length, 0);
                        file.read_exact_at(&mut self.bulk, 0).map(|()| &self.bulk[..])?
                    }
                    _ => return Err(Fault::Malformed),
                };
                store.write(app, &Batch { drops, puts, blocks, bulk: buffer.is_some(), durable })?;
                Vec::new()
            }
        };
        reply(port, exchange, Ok(store.usage(app)?), &blocks, BufferId::NONE);
        Ok(())
    }
}

/// The length of a table's blocks, if it is within every limit.
fn total(table: &[Span]) -> Result<usize> {
    let is_sound = |span: &Span| span.number() < END && (1..=MAX_BLOCK as u64).contains(&span.length());
    let length = (table.len() <= MAX_BLOCKS && table.iter().all(is_sound))
        .then(|| table.iter().map(|span| span.length() as usize).sum());
    length.filter(|&length| length <= MAX_BYTES).ok_or(Fault::Malformed)
}

fn refuse(port: &Port, exchange: Exchange, fault: &Fault) {
    let refusal = match fault {
        Fault::Quota | Fault::DiskFull => Refusal::Full,
        Fault::Malformed => Refusal::Unsupported,
        Fault::Trouble(_) => Refusal::Failed,
    };
    reply(port, exchange, Err(refusal), fault.to_string().as_bytes(), BufferId::NONE);
}

/// Returns false if the app has gone, doesn't read its replies, or has no room for the buffer.
fn reply(port: &Port, exchange: Exchange, reply: Reply<Usage>, tail: &[u8], buffer: BufferId) -> bool {
    let mut packet = vec![0; 128 + tail.len()];
    exchange
        .reversed()
        .encode(&mut packet, &reply, tail)
        .is_some_and(|packet| port.send(packet, buffer).is_ok())
}
