//! Runs zstd, which is in C, on bytes that an app chose. A process that has the user's rights leaves that to a helper.

use crate::contents::{MAX_FRAME, MAX_STORED, WINDOW_LOG};
use crate::{Error, Result, jail};
use pico_jail::Channel;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::process::{Child, Command};
use std::rc::Rc;
use std::time::Duration;

/// For one frame, which takes a fraction of a second.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Codec(Option<Rc<Helper>>);

struct Helper {
    process: Child,
    channel: Channel,
    /// Holds a job's input and then its prefix, and afterwards its output.
    exchange: File,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Task {
    Pack { level: i32 },
    Unpack { plain_length: u32 },
}

#[derive(Serialize, Deserialize)]
struct Job {
    task: Task,
    input_length: usize,
    prefix_length: Option<usize>,
}

/// The length of the output, or `None` if zstd has refused the input.
type Outcome = Option<usize>;

impl Codec {
    /// For a process that is in a jail itself.
    pub const IN_THIS_PROCESS: Self = Self(None);

    /// `command` must run [`zstd_main`]. That process ends with the calling thread.
    pub fn jailed(mut command: Command) -> io::Result<Self> {
        let exchange = memfd_create("picodesk", MemfdFlags::CLOEXEC)?.into();
        let (process, channel) = pico_jail::spawn_helper(&mut command)?;
        let helper = Helper { process, channel, exchange };
        set_socket_timeout(&helper.channel, Timeout::Send, Some(PATIENCE))?;
        set_socket_timeout(&helper.channel, Timeout::Recv, Some(PATIENCE))?;
        Ok(Self(Some(Rc::new(helper))))
    }

    /// With a prefix, the frame is a delta from that.
    pub(crate) fn pack(&self, plain: &[u8], prefix: Option<&[u8]>, level: i32) -> Result<Vec<u8>> {
        let packed = self.run(Task::Pack { level }, plain, prefix)?;
        Ok(packed.ok_or_else(|| io::Error::other("a part of it can't be compressed"))?)
    }

    pub(crate) fn unpack(&self, packed: &[u8], prefix: Option<&[u8]>, plain_length: u32) -> Result<Vec<u8>> {
        let plain = self.run(Task::Unpack { plain_length }, packed, prefix)?;
        plain.filter(|plain| plain.len() == plain_length as usize).ok_or(Error::Damaged)
    }

    fn run(&self, task: Task, input: &[u8], prefix: Option<&[u8]>) -> io::Result<Option<Vec<u8>>> {
        let Some(helper) = &self.0 else { return Ok(task.run(input, prefix)) };
        helper
            .run(task, input, prefix)
            .map_err(|error| io::Error::other(format!("the zstd helper has failed: {error}")))
    }
}

impl Helper {
    fn run(&self, task: Task, input: &[u8], prefix: Option<&[u8]>) -> io::Result<Option<Vec<u8>>> {
        self.exchange.write_all_at(input, 0)?;
        self.exchange.write_all_at(prefix.unwrap_or_default(), input.len() as u64)?;
        let job = Job { task, input_length: input.len(), prefix_length: prefix.map(<[u8]>::len) };
        self.channel.send_message(&pico_control::encode(&job), &[self.exchange.as_fd()])?;
        let (message, _) = self.channel.receive_message()?;
        match pico_control::decode::<Outcome>(&message) {
            Some(None) => Ok(None),
            Some(Some(length)) if length <= MAX_STORED as usize => read(&self.exchange, 0, length).map(Some),
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        if let Err(error) = self.process.kill().and_then(|()| self.process.wait()) {
            log::warn!("can't end the zstd helper: {error}");
        }
    }
}

impl Task {
    fn run(self, input: &[u8], prefix: Option<&[u8]>) -> Option<Vec<u8>> {
        let output = match self {
            Self::Pack { level } => pack(input, prefix, level),
            Self::Unpack { plain_length } => unpack(input, prefix, plain_length),
        };
        output.inspect_err(|error| log::info!("zstd refuses a frame: {error}")).ok()
    }
}

fn pack(plain: &[u8], prefix: Option<&[u8]>, level: i32) -> io::Result<Vec<u8>> {
    let Some(prefix) = prefix else { return zstd::bulk::compress(plain, level) };
    let mut encoder = zstd::Encoder::with_ref_prefix(Vec::new(), level, prefix)?;
    encoder.long_distance_matching(true)?;
    encoder.window_log(WINDOW_LOG)?;
    encoder.set_pledged_src_size(Some(plain.len() as u64))?;
    encoder.write_all(plain)?;
    encoder.finish()
}

/// Stops soon after `plain_length` bytes.
fn unpack(packed: &[u8], prefix: Option<&[u8]>, plain_length: u32) -> io::Result<Vec<u8>> {
    let Some(prefix) = prefix else { return zstd::bulk::decompress(packed, plain_length as usize) };
    let mut decoder = zstd::Decoder::with_ref_prefix(packed, prefix)?;
    decoder.window_log_max(WINDOW_LOG)?;
    let mut plain = Vec::with_capacity(plain_length as usize);
    decoder.take(u64::from(plain_length) + 1).read_to_end(&mut plain)?;
    Ok(plain)
}

fn read(file: &File, offset: usize, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.read_exact_at(&mut bytes, offset as u64)?;
    Ok(bytes)
}

/// The zstd helper's `main`. It serves a [`Codec`] until that goes.
pub fn zstd_main() -> io::Result<()> {
    let parent = pico_jail::adopt_channel()?;
    jail::limit_file_size(u64::from(MAX_STORED) + MAX_FRAME as u64)?;
    jail::enter()?;
    while let Some((job, exchange)) = jail::next_job::<Job>(&parent)? {
        let exchange = exchange.ok_or(io::ErrorKind::InvalidData)?;
        let input = read(&exchange, 0, job.input_length)?;
        let prefix = job.prefix_length.map(|length| read(&exchange, job.input_length, length)).transpose()?;
        let output = job.task.run(&input, prefix.as_deref());
        exchange.write_all_at(output.as_deref().unwrap_or_default(), 0)?;
        let outcome: Outcome = output.map(|output| output.len());
        parent.send_message(&pico_control::encode(&outcome), &[])?;
    }
    Ok(())
}
