//! Between the core and the uplink.

use alloc::string::String;
use alloc::vec::Vec;
use core::net::SocketAddr;
use serde::{Deserialize, Serialize};

/// The first message.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    pub dns_servers: Vec<SocketAddr>,
    /// Whether those are the system's, so that `/etc/hosts` counts too.
    pub system_dns: bool,
    /// Non-public ranges that may be reached.
    pub allow: Vec<String>,
    pub proxy: Option<String>,
    pub no_proxy: String,
}

/// Every later message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Connect {
    pub id: u64,
    pub host: String,
    pub port: u16,
}

/// On success, a TCP socket comes with it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Connected {
    pub id: u64,
    pub result: Result<(), String>,
}
