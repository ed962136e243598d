//! A device through which a script hands something to the runtime.

use super::session::add_file;
use crate::errno::*;
use crate::fs::{File, Inode, OpenFile};
use crate::wait::Notifier;
use alloc::collections::VecDeque;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use linux_raw_sys::general::S_IFCHR;

pub struct Spool {
    jobs: RefCell<VecDeque<Vec<u8>>>,
    max_size: usize,
    notifier: Notifier,
}

/// The device, opened. What has been written when it is closed is one job.
struct Writer {
    job: RefCell<Vec<u8>>,
    /// The start of a job must not pass for the whole.
    is_too_long: Cell<bool>,
    spool: Rc<Spool>,
}

impl Spool {
    pub fn at(path: &str, max_size: usize) -> Result<Rc<Self>> {
        let spool = Rc::new(Self { jobs: RefCell::default(), max_size, notifier: Notifier::default() });
        let shared = spool.clone();
        let open = move |_: u32| -> Result<Rc<dyn File>> {
            Ok(Rc::new(Writer {
                job: RefCell::default(),
                is_too_long: Cell::new(false),
                spool: shared.clone(),
            }))
        };
        add_file(path, Inode::device(S_IFCHR | 0o222, 0, Rc::new(open)))?;
        Ok(spool)
    }

    /// Has the next job wake the current task.
    pub fn subscribe(&self) {
        self.notifier.subscribe();
    }

    pub fn take(&self) -> Option<Vec<u8>> {
        self.jobs.borrow_mut().pop_front()
    }
}

impl File for Writer {
    fn write(&self, _: &OpenFile, bytes: &[u8]) -> Result<usize> {
        let mut job = self.job.borrow_mut();
        if job.len() + bytes.len() > self.spool.max_size {
            self.is_too_long.set(true);
            return Err(EFBIG);
        }
        job.extend(bytes);
        Ok(bytes.len())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let job = self.job.take();
        if !job.is_empty() && !self.is_too_long.get() {
            self.spool.jobs.borrow_mut().push_back(job);
            self.spool.notifier.notify();
        }
    }
}
