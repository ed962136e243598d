//! The file of `pidfd_open`, which is readable once its process has ended.

use super::bits;
use crate::fs::{File, READABLE};
use crate::process::Process;
use crate::wait::Notifier;
use alloc::rc::Rc;

pub struct ProcessFile(pub Rc<Process>);

impl File for ProcessFile {
    fn readiness(&self) -> u32 {
        bits([(self.0.has_ended(), READABLE)])
    }

    fn notifier(&self) -> Option<&Notifier> {
        Some(&self.0.signalled)
    }
}
