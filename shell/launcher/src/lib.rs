//! The launcher: it decides which key and release a link means. It does no I/O, and its callers check signatures.

mod naming;
mod trust;

pub use naming::{DEV_HOST, Naming, choose_publisher};
pub use trust::{PublisherChanged, check_age, check_channel, check_host, check_name, check_pins};
