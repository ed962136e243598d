//! Finds the random generators that programs have seeded, so that each resume can fill them afresh.
//!
//! Without that, a game would deal the same cards at each launch. A library that makes secrets is never seeded before
//! the snapshot, so this is only for the two generators that nearly every desktop app has: GLib's and the C library's.

use super::twister::Twister;
use crate::memory::inspection::{self, Private};
use crate::process::{Pid, table};
use crate::random;
use crate::repeatable::Seed;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::mem::offset_of;
use core::ops::Range;
use zerocopy::{FromBytes, IntoBytes};

/// One of GLib's generators is still recognised after this many rounds of 624 numbers.
const MAX_TWISTS: usize = 64;
/// The kind of generator that glibc's `random` begins with, and the number of words in its table.
const KIND: u32 = 3;
const DEGREE: u32 = 31;
/// The first words of that table in a program that has not called `srand`, which must get the usual sequence.
const UNSEEDED: [i32; 2] = [-1_726_662_223, 379_960_547];

/// Where each generator's state is.
pub struct Generators(Vec<Range<u64>>);

/// glibc's `random_data`.
#[derive(FromBytes)]
#[repr(C)]
struct RandomData {
    front: u64,
    rear: u64,
    table: u64,
    kind: u32,
    degree: u32,
    _separation: u64,
    table_end: u64,
}

impl Generators {
    /// Fails if a running process has had random bytes that may be a secret, since no generator is found for them.
    pub fn find(seeds: &[Seed]) -> Result<Self, &'static str> {
        let running: Vec<Pid> = table::processes()
            .iter()
            .filter(|process| !process.has_ended())
            .map(|process| process.pid)
            .collect();
        let seeds: Vec<&Seed> = seeds.iter().filter(|seed| running.contains(&seed.pid)).collect();
        let twisters = states_by_first_words(&seeds);
        let c_library_mark = u64::from(DEGREE) << 32 | u64::from(KIND);

        let mut states = Vec::new();
        let mut is_found = alloc::vec![false; seeds.len()];
        inspection::with_private(|memory| {
            for (address, word) in
                memory.find_words(|word| word == c_library_mark || twisters.contains_key(&word))
            {
                let Some((seed, twister)) = twisters.get(&word) else {
                    states.extend(c_library_table(memory, address));
                    continue;
                };
                let state = address..address + size_of::<Twister>() as u64;
                if memory.read(state.clone()).is_some_and(|bytes| bytes == twister.0.as_bytes()) {
                    is_found[*seed] = true;
                    states.push(state);
                }
            }
        });
        // GLib's generator has then been freed, or seeded again.
        if seeds.iter().zip(is_found).any(|(seed, is_found)| !is_found && !seed.is_glibs) {
            return Err("it has read random bytes, which later launches would share");
        }
        Ok(Self(states))
    }

    pub fn reseed(&self) {
        for state in &self.0 {
            if let Err(errno) =
                inspection::with_private(|memory| memory.overwrite(state.clone(), random::fill))
            {
                log::warn!("a random generator is as it was in the last launch: error {}", errno.0);
            }
        }
    }
}

/// Returns each state that these seeds may have led to, with the index of its seed.
fn states_by_first_words(seeds: &[&Seed]) -> BTreeMap<u64, (usize, Twister)> {
    let mut states = BTreeMap::new();
    for (index, seed) in seeds.iter().enumerate() {
        let mut twister = Twister::seeded(&seed.bytes);
        for _ in 0..=MAX_TWISTS {
            let first_words = u64::from(twister.0[1]) << 32 | u64::from(twister.0[0]);
            states.insert(first_words, (index, twister.clone()));
            twister.twist();
        }
    }
    states
}

/// Returns the table of `random`, if `mark` is the address of its `kind`, and the program has seeded it.
fn c_library_table(memory: &mut Private<'_>, mark: u64) -> Option<Range<u64>> {
    let start = mark.checked_sub(offset_of!(RandomData, kind) as u64)?;
    let data =
        RandomData::read_from_bytes(&memory.read(start..start + size_of::<RandomData>() as u64)?).ok()?;
    let table = data.table..data.table_end;
    let is_sound = data.table_end.checked_sub(data.table) == Some(4 * u64::from(data.degree))
        && data.kind == KIND
        && table.contains(&data.front)
        && table.contains(&data.rear);
    // Anything like it in a heap or a stack may be left over from memory that has been freed.
    if !is_sound || !memory.is_from_file(start) || !memory.is_from_file(table.start) {
        return None;
    }
    (!memory.read(table.clone())?.starts_with(UNSEEDED.as_bytes())).then_some(table)
}
