//! An app's `/data`, from outside its container.

mod copy;
mod port_link;

pub use copy::{Copier, MAX_DEPTH};
pub use port_link::PortLink;

use crate::client;
use crate::config::Setup;
use crate::core::protocol::{Event, Request};
use crate::ending::describe_data;
use anyhow::{Result, anyhow, bail};
use pico_abi::Address;
use pico_fs::data::Fault;
use pico_jail::{Channel, Port};
use pico_names::Link;

/// The right to act on one app's data, which lasts as long as `connection`.
pub struct Deputy {
    pub link: Box<PortLink>,
    pub key: [u8; 32],
    pub connection: Channel,
}

impl Deputy {
    pub fn of(setup: &Setup, app: &Link) -> Result<Self> {
        Self::receive(client::connect(setup, &Request::Deputy(app.to_string()))?)
    }

    /// For a request that the core answers with a deputy.
    pub fn receive(connection: Channel) -> Result<Self> {
        let (Event::Deputy(address, key), [Some(control), Some(inbox)]) = client::next(&connection)? else {
            bail!("too many files are open")
        };
        let port = Port::new(control.into(), inbox.into());
        Ok(Self { link: Box::new(PortLink::new(Address(address), port)), key, connection })
    }
}

pub fn explain(app: &Link, fault: &Fault) -> anyhow::Error {
    let name = app.name();
    match fault {
        Fault::Full => anyhow!(
            "there is no room: the disk is full, or the app's `quota` under [storage] in the config is used up"
        ),
        Fault::Busy => {
            anyhow!("{name} is running, and is using it\nClose it first, with `picodesk close {name}`.")
        }
        Fault::Bad(problem, cause) => anyhow!(describe_data(&name, *problem, cause)),
    }
}
