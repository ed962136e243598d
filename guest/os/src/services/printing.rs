//! Printing.

use super::Client;
use crate::{Errno, Result};
use pico_services::printing::{MAX_SIZE, PORT, Request};

pub fn print(client: &Client, pdf: &[u8]) -> Result {
    if pdf.len() > MAX_SIZE {
        return Err(Errno::FBIG);
    }
    client.upload(PORT, |offset, last| Request::Write { offset, last }, pdf)
}
