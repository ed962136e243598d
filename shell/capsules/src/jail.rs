//! The jail of the helpers that run zstd. They get their files from the process that has started them.

use pico_jail::{Channel, Filter};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::de::DeserializeOwned;
use std::fs::File;
use std::io;

/// The most memory that a helper itself may take. The largest list of contents has 128 MiB.
const MAX_OWN_MEMORY: u64 = 1 << 30;

pub fn enter() -> io::Result<()> {
    lower_limit(Resource::Data, MAX_OWN_MEMORY)?;
    pico_jail::forbid_files(false)?;
    filter().enforce_or_fail()
}

/// No call here takes a path, makes a socket or names another process.
fn filter() -> Filter {
    use libc::*;
    pico_service_jail::filter()
        .allow(&[SYS_pread64, SYS_pwrite64, SYS_lseek, SYS_fstat])
        // This C library's `fstat`.
        .allow_values(SYS_newfstatat, 3, &[AT_EMPTY_PATH as u64])
        // To limit the size of its own files, once it knows its job.
        .allow_values(SYS_prlimit64, 0, &[0])
}

/// `None` once the process that gives them has gone.
pub fn next_job<Job: DeserializeOwned>(parent: &Channel) -> io::Result<Option<(Job, Option<File>)>> {
    let (message, [file, _]) = match parent.receive_message() {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
        received => received?,
    };
    let job = pico_control::decode(&message).ok_or(io::ErrorKind::InvalidData)?;
    Ok(Some((job, file.map(File::from))))
}

pub fn limit_file_size(most: u64) -> io::Result<()> {
    lower_limit(Resource::Fsize, most)
}

/// The hard limit goes down too, so that nothing in this process can raise it again.
fn lower_limit(resource: Resource, most: u64) -> io::Result<()> {
    let limit = Some(getrlimit(resource).current.map_or(most, |current| current.min(most)));
    Ok(setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A jail is for good, so the test runs itself again as a process of its own.
    #[test]
    fn no_file_can_be_opened_in_the_jail() {
        const VARIABLE: &str = "PICODESK_TEST_JAILED";
        let program = std::env::current_exe().unwrap();
        if std::env::var_os(VARIABLE).is_some() {
            std::fs::File::open(&program).unwrap();
            enter().unwrap();
            std::process::exit(if std::fs::File::open(&program).is_err() { 42 } else { 1 });
        }
        let mut again = std::process::Command::new(program);
        again.arg("no_file_can_be_opened_in_the_jail").env(VARIABLE, "1");
        assert_eq!(again.output().unwrap().status.code(), Some(42));
    }
}
