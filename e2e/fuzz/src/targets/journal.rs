//! The store's journal replays only whole batches, just as they were written.
//!
//! An input is a record without its hash, which is added here so that changes get past it.

use pico_abi::AppId;
use pico_services::storage::Span;
use pico_storage::{Batch, Journal};
use std::io;
use std::os::unix::fs::FileExt;

fn empty_journal() -> Journal {
    Journal { file: pico_profile::memory_file(&[]).unwrap(), epoch: 3, length: 0 }
}

fn contents(journal: &Journal) -> Vec<u8> {
    let mut bytes = vec![0; journal.length];
    journal.file.read_exact_at(&mut bytes, 0).unwrap();
    bytes
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut journal = empty_journal();
    let puts = [Span::new(7, 3), Span::new(8, 4)];
    let batch =
        Batch { drops: &[Span::new(1, 5)], puts: &puts, blocks: b"onefour", bulk: false, durable: true };
    assert!(journal.append(AppId([1; 32]), &batch));
    let mut record = contents(&journal);
    record.truncate(record.len() - blake3::OUT_LEN);
    vec![record]
}

pub fn run(input: &[u8]) -> bool {
    // The second copy lacks its hash, as after a power cut.
    let stored = [input, blake3::hash(input).as_bytes(), input].concat();
    let mut journal = empty_journal();
    journal.file.write_all_at(&stored, 0).unwrap();
    let mut copy = empty_journal();
    let apply = |app, batch: &Batch<'_>| {
        assert_eq!(batch.puts.iter().map(|put| put.length()).sum::<u64>(), batch.blocks.len() as u64);
        assert!(copy.append(app, batch));
        io::Result::Ok(())
    };
    journal.replay(apply).unwrap();
    assert_eq!(contents(&copy), stored[..journal.length]);
    journal.length > 0
}
