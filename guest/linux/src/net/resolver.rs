//! A DNS server inside the container, which passes questions about addresses on to the uplink's name lookup.

use super::inbox::Envelope;
use super::{Address, Socket};
use crate::errno::*;
use crate::repeatable;
use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::string::ToString;
use alloc::vec::Vec;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use pico_os::services::{Client, hosts};
use pico_os::{Local, tasks};
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};

pub const ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(127, 0, 0, 53)), 53);
const STACK_SIZE: u64 = 128 << 10;
/// That many fit in the 512 bytes that any resolver takes.
const MAX_ANSWERS: usize = 8;

static CLIENT: Local<Option<Client>> = Local::new(None);

pub fn init(client: Client) {
    CLIENT.set(client);
}

/// Answers a query on a task of its own, since the lookup takes time.
pub fn ask(socket: &Rc<Socket>, query: &[u8]) -> Result {
    repeatable::before_unrepeatable()?;
    let client = CLIENT.with(|client| client.clone()).ok_or(ECONNREFUSED)?;
    let socket = Rc::downgrade(socket);
    let query = query.to_vec();
    let serve = move || {
        if let Some(reply) = answer(&client, &query)
            && let Some(socket) = socket.upgrade()
        {
            socket.deliver(&reply, Envelope { from: Some(Address::Ip(ADDRESS)), ..Envelope::default() });
        }
    };
    tasks::spawn(STACK_SIZE, Box::new(serve))?;
    Ok(())
}

fn answer(client: &Client, query: &[u8]) -> Option<Vec<u8>> {
    let query = Packet::parse(query).ok()?;
    let question = query.questions.first()?.clone();
    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    let found = match question.qtype {
        QTYPE::TYPE(TYPE::A | TYPE::AAAA) => hosts::look_up(client, &question.qname.to_string()),
        _ => Err(pico_os::Errno::NOENT),
    };
    let record = |address: &[u8; 16]| match (Ipv6Addr::from(*address).to_canonical(), question.qtype) {
        (IpAddr::V4(ip), QTYPE::TYPE(TYPE::A)) => Some(RData::A(ip.into())),
        (IpAddr::V6(ip), QTYPE::TYPE(TYPE::AAAA)) => Some(RData::AAAA(ip.into())),
        _ => None,
    };
    match found {
        Ok(addresses) => {
            for data in addresses.iter().filter_map(record).take(MAX_ANSWERS) {
                reply.answers.push(ResourceRecord::new(question.qname.clone(), CLASS::IN, 0, data));
            }
        }
        Err(pico_os::Errno::NOENT) => *reply.rcode_mut() = RCODE::NameError,
        Err(_) => *reply.rcode_mut() = RCODE::ServerFailure,
    }
    reply.questions.push(question);
    reply.build_bytes_vec_compressed().ok()
}
