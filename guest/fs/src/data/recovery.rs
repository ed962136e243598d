//! What only the user may decide: to take back a state that the anchor doesn't name, or to erase it all.

use super::link::{Fault, Link, Result};
use super::root::{self, Slot};
use super::vault::Vault;
use alloc::boxed::Box;
use pico_abi::Anchor;
use pico_services::session::BadData;
use pico_services::storage::{END, Span};

/// The newest state in the store that the app itself once wrote.
pub struct Recovery {
    /// In nanoseconds since 1970.
    pub saved_at: u64,
    swap: [Anchor; 2],
    vault: Vault,
}

impl Recovery {
    /// `None` if the store's state is the anchored one already.
    pub fn find(mut link: Box<dyn Link>, app_key: &[u8; 32]) -> Result<Option<Self>> {
        let anchor = link.anchor(None)?;
        let mut vault = Vault::new(link, app_key);
        let slots = [Slot::read(&mut vault, 0)?, Slot::read(&mut vault, 1)?];
        let newest = match slots.iter().max_by_key(|slot| slot.generation()) {
            Some(Slot::Root(hash, root, _)) => Some((*hash, root.saved_at)),
            _ => None,
        };
        match (root::choose(anchor, slots), newest) {
            (Err(Fault::Bad(BadData::Stale, _)), Some((hash, saved_at))) => {
                Ok(Some(Self { saved_at, swap: [anchor, hash], vault }))
            }
            (chosen, _) => chosen.map(|_| None),
        }
    }

    pub fn accept(mut self) -> Result {
        Ok(self.vault.link.anchor(Some(self.swap)).map(drop)?)
    }
}

/// The blocks go first. If the anchor went first, a crash between them would leave them for nobody.
pub fn erase(mut link: Box<dyn Link>) -> Result {
    let anchor = link.anchor(None)?;
    let mut outbox = super::outbox::Outbox::default();
    outbox.drop_ranges([Span::new(0, END)].into(), 0);
    outbox.make_durable();
    outbox.drain(&mut *link)?;
    Ok(link.anchor(Some([anchor, [0; 32]])).map(drop)?)
}
