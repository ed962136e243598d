//! Sockets' options. Most only tune a real network, and are remembered so that they read back.

use super::{Family, Kind, Socket, inbox};
use crate::errno::*;
use crate::fs::USER;
use alloc::vec::Vec;
use linux_raw_sys::net::*;
use pico_os::time::SECOND;
use zerocopy::{FromBytes, IntoBytes};

pub const TCP: u32 = 6;
pub const UDP: u32 = 17;
const IP: u32 = 0;
pub const IPV6: u32 = 41;
/// Linux's numbers for options end below this, at every level.
const MAX_OPTION: u32 = 128;
const MAX_VALUE: usize = 64;
const MAX_SEGMENT: u32 = 32768;

impl Socket {
    fn check_option(&self, level: u32, name: u32) -> Result {
        let is_known = match level {
            SOL_SOCKET => true,
            _ if self.family == Family::Unix => return Err(EOPNOTSUPP),
            TCP => self.kind == Kind::Stream,
            UDP => self.kind == Kind::Datagram,
            IPV6 => self.family == Family::Ipv6,
            _ => level == IP,
        };
        require(is_known && name < MAX_OPTION, ENOPROTOOPT)
    }

    pub fn set_option(&self, level: u32, name: u32, value: &[u8]) -> Result {
        self.check_option(level, name)?;
        let least = match (level, name) {
            (SOL_SOCKET, SO_RCVTIMEO_OLD | SO_SNDTIMEO_OLD) => size_of::<[i64; 2]>(),
            (SOL_SOCKET, SO_LINGER) => size_of::<[i32; 2]>(),
            (SOL_SOCKET, SO_TYPE | SO_ERROR | SO_ACCEPTCONN | SO_DOMAIN | SO_PROTOCOL | SO_PEERCRED) => {
                return Err(ENOPROTOOPT);
            }
            (IP, _) => 1,
            _ => size_of::<i32>(),
        };
        require(value.len() >= least, EINVAL)?;
        self.options.borrow_mut().insert((level, name), value[..value.len().min(MAX_VALUE)].into());
        Ok(())
    }

    pub fn option(&self, level: u32, name: u32) -> Result<Vec<u8>> {
        self.check_option(level, name)?;
        if let Some(value) = self.options.borrow().get(&(level, name)) {
            return Ok(value.clone());
        }
        let number = match (level, name) {
            (SOL_SOCKET, SO_TYPE) => self.kind.number(),
            (SOL_SOCKET, SO_DOMAIN) => self.family.number(),
            (SOL_SOCKET, SO_PROTOCOL) if self.family == Family::Unix => 0,
            (SOL_SOCKET, SO_PROTOCOL) => {
                if self.kind == Kind::Stream {
                    TCP
                } else {
                    UDP
                }
            }
            (SOL_SOCKET, SO_ACCEPTCONN) => self.is_listening().into(),
            (SOL_SOCKET, SO_ERROR) => self.take_error().err().map_or(0, |errno| errno.0),
            (SOL_SOCKET, SO_SNDBUF | SO_RCVBUF) => inbox::CAPACITY as u32,
            (SOL_SOCKET, SO_RCVLOWAT | SO_SNDLOWAT) => 1,
            (SOL_SOCKET, SO_PEERCRED) => {
                return Ok([self.peer_pid.get() as u32, USER, USER].as_bytes().into());
            }
            (SOL_SOCKET, SO_PEERSEC | SO_PEERGROUPS) | (TCP, TCP_INFO) => return Err(ENOPROTOOPT),
            (SOL_SOCKET, SO_RCVTIMEO_OLD | SO_SNDTIMEO_OLD) => return Ok([0i64; 2].as_bytes().into()),
            (SOL_SOCKET, SO_LINGER) => return Ok([0i32; 2].as_bytes().into()),
            (TCP, TCP_MAXSEG) => MAX_SEGMENT,
            _ => 0,
        };
        Ok(number.as_bytes().into())
    }

    fn stored<T: FromBytes>(&self, level: u32, name: u32) -> Option<T> {
        Some(T::read_from_prefix(self.options.borrow().get(&(level, name))?).ok()?.0)
    }

    pub fn has_option(&self, name: u32) -> bool {
        self.stored::<i32>(SOL_SOCKET, name).is_some_and(|value| value != 0)
    }

    pub(super) fn is_ipv6_only(&self) -> bool {
        self.has_ipv6_option(IPV6_V6ONLY)
    }

    pub fn has_ipv6_option(&self, name: u32) -> bool {
        self.stored::<i32>(IPV6, name).is_some_and(|value| value != 0)
    }

    pub(super) fn may_share_port_with(&self, other: &Self) -> bool {
        let both_have = |name| self.has_option(name) && other.has_option(name);
        both_have(SO_REUSEPORT) || both_have(SO_REUSEADDR) && !other.is_listening()
    }

    /// Whether closing it resets the connection.
    pub(super) fn lingers_for_no_time(&self) -> bool {
        self.stored(SOL_SOCKET, SO_LINGER)
            .is_some_and(|[is_on, seconds]: [i32; 2]| is_on != 0 && seconds == 0)
    }

    pub(super) fn time_limit(&self, is_reading: bool) -> Option<u64> {
        let [seconds, microseconds]: [u64; 2] =
            self.stored(SOL_SOCKET, if is_reading { SO_RCVTIMEO_OLD } else { SO_SNDTIMEO_OLD })?;
        Some(seconds.saturating_mul(SECOND).saturating_add(microseconds.saturating_mul(1000)))
            .filter(|&limit| limit > 0)
    }
}
