//! DNS servers for tests.

mod bind;
mod faulty;

pub use bind::{Bind, Signing};
pub use faulty::{refusing, replaying, stripping, truncating};
