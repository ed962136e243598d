//! From the core to the storage service.

use alloc::vec::Vec;
use serde::{Deserialize, Serialize};

/// The only message. The port's two channels come with it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub folder: Vec<u8>,
    /// For each app.
    pub quota: u64,
}
