//! State that the fault handler and Wasmtime's hooks must reach without being handed it.

use core::cell::RefCell;

/// A static in a guest. Re-entry, which only a fault could cause, panics instead of aliasing.
pub struct Local<T>(RefCell<T>);

// SAFETY: a container has one CPU and no threads.
unsafe impl<T> Sync for Local<T> {}

impl<T> Local<T> {
    pub const fn new(value: T) -> Self {
        Self(RefCell::new(value))
    }

    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        work(&mut self.0.borrow_mut())
    }
}

impl<T> Local<Option<T>> {
    /// `None` if there is nothing, or if the caller was reached from work on it.
    pub fn if_free<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.0.try_borrow_mut().ok()?.as_mut().map(work)
    }
}
