//! A parent's account of its children: those that wait, those at work, and those that have answered.

use super::pool::{self, Pool};
use super::wire::{self, Bytes};
use crate::chores;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use pico_abi::{Address, Envelope, Ready};
use pico_services::children::{Terms, outcome};
use pico_sys::calls;

/// The most kinds of child that are kept. Past it, the one that was used longest ago goes.
const MAX_POOLS: usize = 8;

/// An outcome, and what came with it.
pub type Ending = (u32, Bytes);

#[derive(Default)]
pub struct Family {
    pools: Vec<Pool>,
    calls: BTreeMap<u32, Call>,
    last_call: u32,
    /// Those that have answered, and are ended once that delays nothing.
    spent: Vec<Address>,
    /// Those that have been ended, until word comes that they have gone.
    dying: Vec<Address>,
    /// Whether the app waits for a call.
    pub is_waiting: bool,
}

enum Call {
    Running { child: Address, deadline: u64, terms: Terms },
    Ended(Ending),
}

impl Family {
    pub fn pool(&mut self, terms: Terms) -> Option<&mut Pool> {
        let place = self.pools.iter().position(|pool| pool.serves(terms))?;
        self.pools[place..].rotate_left(1);
        self.pools.last_mut()
    }

    pub fn add_pool(&mut self, pool: Pool) {
        if self.pools.len() == MAX_POOLS {
            self.spent.extend(self.pools.remove(0).ready);
        }
        self.pools.push(pool);
    }

    /// Ends all that no call needs. Returns whether there will be room for another child once they have gone.
    pub fn make_room(&mut self) -> bool {
        self.spent.extend(self.pools.iter_mut().flat_map(Pool::drain));
        self.bury();
        !self.dying.is_empty()
    }

    pub fn has_dying(&self) -> bool {
        !self.dying.is_empty()
    }

    pub fn calls(&self) -> usize {
        self.calls.len()
    }

    pub fn begin(&mut self, child: Address, terms: Terms) -> u32 {
        let deadline = chores::now().saturating_add(terms.time);
        self.add(Call::Running { child, deadline, terms })
    }

    /// For a call that never reached a child.
    pub fn fail(&mut self, ending: Ending) -> u32 {
        self.add(Call::Ended(ending))
    }

    /// Whether it is known, and still runs.
    pub fn runs(&self, call: u32) -> Option<bool> {
        self.calls.get(&call).map(|call| matches!(call, Call::Running { .. }))
    }

    /// Forgets a call. `None` if it had not ended, and it is then stopped.
    pub fn take(&mut self, call: u32) -> Option<Ending> {
        match self.calls.remove(&call)? {
            Call::Ended(ending) => return Some(ending),
            Call::Running { child, .. } => self.spent.push(child),
        }
        self.bury();
        None
    }

    pub fn put_back(&mut self, call: u32, ending: Ending) {
        self.calls.insert(call, Call::Ended(ending));
    }

    /// `None` if the packet is no child's; or else whether its buffer was kept. Only a child's first word counts.
    pub fn hear(&mut self, source: Address, packet: &[u8], envelope: &Envelope) -> Option<bool> {
        let is_its = |call: &&mut Call| matches!(call, Call::Running { child, .. } if *child == source);
        let Some(call) = self.calls.values_mut().find(is_its) else {
            let is_child = self
                .pools
                .iter()
                .flat_map(|pool| &pool.ready)
                .chain(&self.spent)
                .chain(&self.dying)
                .any(|&it| it == source);
            if envelope.is_gone() {
                self.pools.iter_mut().for_each(|pool| pool.lose(source));
                [&mut self.spent, &mut self.dying]
                    .into_iter()
                    .for_each(|list| list.retain(|&child| child != source));
            }
            return is_child.then_some(false);
        };
        let Call::Running { terms, .. } = *call else { return None };
        let (ending, kept) = match wire::parse(packet, envelope) {
            // Or a child could make its parent run out of memory.
            Some((_, bytes)) if bytes.len() > terms.memory.saturating_add(pool::SLACK) => {
                (bare(outcome::OUT_OF_MEMORY), true)
            }
            Some(([outcome, _], bytes)) => {
                let is_known = [outcome::RETURNED, outcome::OUT_OF_MEMORY].map(u64::from).contains(&outcome);
                (
                    (if is_known { outcome as u32 } else { outcome::CRASHED }, bytes),
                    envelope.sealed().is_some(),
                )
            }
            None if envelope.flags & Envelope::OUT_OF_MEMORY != 0 => (bare(outcome::OUT_OF_MEMORY), false),
            None => ((outcome::CRASHED, Bytes::Inline(b"it ended with no result".into())), false),
        };
        *call = Call::Ended(ending);
        self.spent.extend((!envelope.is_gone()).then_some(source));
        if terms.allow & Terms::NETWORK != 0 {
            self.bury();
        }
        Some(kept)
    }

    /// Returns when a call will next be out of time.
    pub fn attend(&mut self) -> u64 {
        let (now, mut next) = (chores::now(), Ready::FOREVER);
        for call in self.calls.values_mut() {
            match *call {
                Call::Running { child, deadline, .. } if deadline <= now => {
                    calls::kill(child);
                    self.dying.push(child);
                    *call = Call::Ended(bare(outcome::OUT_OF_TIME));
                }
                Call::Running { deadline, .. } => next = next.min(deadline),
                Call::Ended(_) => {}
            }
        }
        // A quick call would wait behind this work.
        if !self.is_waiting || self.pools.last().is_some_and(|pool| pool.ready.is_empty()) {
            self.bury();
            self.pools.iter_mut().for_each(Pool::top_up);
        }
        next
    }

    /// A new container has no children, and holds none of their buffers.
    pub fn rejoin(&mut self) {
        for call in self.calls.values_mut().filter(|call| !matches!(call, Call::Ended((_, Bytes::Inline(_)))))
        {
            *call = Call::Ended(bare(outcome::INTERRUPTED));
        }
        (self.pools, self.spent, self.dying) = Default::default();
    }

    fn add(&mut self, call: Call) -> u32 {
        self.last_call = self.last_call.wrapping_add(1);
        while self.calls.contains_key(&self.last_call) {
            self.last_call = self.last_call.wrapping_add(1);
        }
        self.calls.insert(self.last_call, call);
        self.last_call
    }

    fn bury(&mut self) {
        self.spent.iter().copied().for_each(calls::kill);
        self.dying.append(&mut self.spent);
    }
}

pub fn bare(outcome: u32) -> Ending {
    (outcome, Bytes::Inline(Vec::new()))
}
