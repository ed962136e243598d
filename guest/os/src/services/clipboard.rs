//! The clipboard.

use super::{Chunk, Client};
use crate::{Errno, Result};
use pico_services::clipboard::{Format, PORT, Request};

/// Plain text goes by the requests that every release of the shell knows.
pub fn read(client: &Client, format: Format, offset: u32) -> Result<Chunk> {
    let request = match format {
        Format::Text => Request::Read { offset },
        _ => Request::ReadAs { format, offset },
    };
    client.download(PORT, &request)
}

pub fn write(client: &Client, format: Format, bytes: &[u8]) -> Result {
    if bytes.len() > format.max_size() {
        return Err(Errno::FBIG);
    }
    let request = |offset: u32, last: bool| match format {
        Format::Text => Request::Write { offset, last },
        _ => Request::WriteAs { format, offset, last },
    };
    client.upload(PORT, request, bytes)
}
