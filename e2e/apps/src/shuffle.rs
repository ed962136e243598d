//! Random file operations, the same for the same seed. The tests also build this for the host.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

pub struct Random(pub u64);

impl Random {
    /// SplitMix64.
    pub fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) % bound
    }

    fn name(&mut self) -> String {
        let depth = [1, 1, 1, 2, 2, 3][self.below(6) as usize];
        (0..depth).map(|_| ["a", "b", "c", "é"][self.below(4) as usize]).collect::<Vec<_>>().join("/")
    }
}

/// Returns a line for each operation, with its result or its error.
pub fn shuffle(folder: &Path, seed: u64) -> io::Result<String> {
    fs::create_dir(folder)?;
    let (mut random, mut open, mut log) = (Random(seed), Vec::new(), String::new());
    for _ in 0..400 {
        let (choice, one, other) = (random.below(18), random.name(), random.name());
        let outcome = step(choice, folder, [&one, &other], &mut open, &mut random);
        let _ = writeln!(log, "{choice} {one} {other}: {:?}", outcome.map_err(linux_number));
    }
    Ok(log)
}

fn linux_number(error: io::Error) -> Option<i32> {
    /// `EEXIST`, `EINVAL`, `EISDIR`, `ELOOP`, `ENOENT`, `ENOTDIR`, `ENOTEMPTY` and `EPERM`, under WASI and Linux.
    const NUMBERS: [(i32, i32); 8] =
        [(20, 17), (28, 22), (31, 21), (32, 40), (44, 2), (54, 20), (55, 39), (63, 1)];
    let number = error.raw_os_error()?;
    let translated = NUMBERS.iter().find(|pair| pair.0 == number).map_or(-number, |pair| pair.1);
    Some(if cfg!(target_os = "wasi") { translated } else { number })
}

fn step(
    choice: u64,
    folder: &Path,
    names: [&str; 2],
    open: &mut Vec<File>,
    random: &mut Random,
) -> io::Result<String> {
    let ([one, other], done) = (names.map(|name| folder.join(name)), |()| String::new());
    let (pick, offset, length) =
        (random.below(open.len().max(1) as u64) as usize, random.below(70_000), random.below(40_000));
    let describe =
        |file: fs::Metadata| format!("{:?}", (file.is_symlink(), (!file.is_dir()).then_some(file.len())));
    match (choice, open.get_mut(pick)) {
        (0 | 1, _) => fs::create_dir(one).map(done),
        (2, _) => fs::remove_dir(one).map(done),
        (3, _) => fs::remove_file(one).map(done),
        (4, _) => fs::rename(one, other).map(done),
        // With both paths wrong, Linux reports the first, and Wasmtime the second.
        (5, _) => fs::symlink_metadata(&one).and_then(|_| fs::hard_link(one, other)).map(done),
        // The only stable way to make one under WASI.
        #[allow(deprecated)]
        (6, _) => fs::soft_link(names[1], one).map(done),
        (7, _) => fs::symlink_metadata(one).map(describe),
        (8, _) => {
            let mut names =
                fs::read_dir(one)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
            names.sort();
            Ok(format!("{names:?}"))
        }
        (9 | 10, Some(file)) => {
            let bytes: Vec<u8> = (0..length).map(|index| (index ^ offset) as u8).collect();
            file.seek(SeekFrom::Start(offset)).and_then(|_| file.write_all(&bytes)).map(done)
        }
        (11 | 12, Some(file)) => {
            let mut bytes = Vec::new();
            file.seek(SeekFrom::Start(offset / 2)).and_then(|_| file.take(length).read_to_end(&mut bytes))?;
            Ok(bytes
                .iter()
                .fold(bytes.len() as u64, |sum, &byte| sum.wrapping_mul(31) ^ u64::from(byte))
                .to_string())
        }
        (13, Some(file)) => file.set_len(offset).and_then(|()| file.metadata()).map(describe),
        (14, Some(_)) => open.remove(pick).sync_all().map(done),
        _ => {
            let mut options = File::options();
            options
                .read(true)
                .write(true)
                .create(offset & 1 == 0)
                .create_new(offset % 8 == 1)
                .truncate(length % 4 == 0);
            options.open(one).map(|file| open.push(file)).map(done)
        }
    }
}
