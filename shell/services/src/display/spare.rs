//! The memory for a window's next canvas, which is cleared before any app asks for it.
//!
//! Clearing it takes as long as a container takes to start, and several times that on a virtual machine.

use super::Canvas;
use super::new_canvas::Blank;
use parking_lot::Mutex;
use pico_services::display::Size;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

/// The next spare keeps out of the way of a launch, and waits for the window's size to stop changing.
const QUIET: Duration = Duration::from_millis(200);

/// It has a thread, which ends with the last clone.
#[derive(Clone)]
pub struct SpareCanvas {
    /// It is locked while one is being made.
    ready: Arc<Mutex<Option<Blank>>>,
    orders: Sender<Order>,
}

enum Order {
    /// Tabs have this size from now on.
    Expect(Size),
    /// An app is about to ask for a canvas of this size.
    Hurry(Size),
    /// The spare has been taken.
    Replace,
}

impl SpareCanvas {
    /// `size` is that of a tab.
    pub fn new(size: Size) -> Self {
        let ready = Arc::default();
        let (orders, receiver) = mpsc::channel();
        let spare = Self { ready: Arc::clone(&ready), orders };
        std::thread::spawn(move || follow_orders(&receiver, &ready, size));
        spare
    }

    /// Call it when the size of a tab has changed.
    pub fn expect(&self, size: Size) {
        self.order(Order::Expect(size));
    }

    /// Has one of this size made at once, unless it is ready.
    pub(super) fn hurry(&self, size: Size) {
        let is_ready = self.ready.try_lock().is_some_and(|ready| fits(ready.as_ref(), size));
        if !is_ready {
            self.order(Order::Hurry(size));
        }
    }

    /// Waits for one that is being made. `None` if there is none for this size.
    pub(super) fn take(&self, size: Size) -> Option<Blank> {
        let blank = self.ready.lock().take_if(|blank| fits(Some(blank), size))?;
        self.order(Order::Replace);
        Some(blank)
    }

    fn order(&self, order: Order) {
        if self.orders.send(order).is_err() {
            log::warn!("the thread that makes spare canvases has gone");
        }
    }
}

fn fits(blank: Option<&Blank>, size: Size) -> bool {
    blank.is_some_and(|blank| blank.length == Canvas::buffer_length(size))
}

fn follow_orders(orders: &Receiver<Order>, ready: &Mutex<Option<Blank>>, mut tab_size: Size) {
    let mut patience = QUIET;
    loop {
        let order = orders.recv_timeout(patience);
        patience = QUIET;
        match order {
            Ok(Order::Expect(size)) => tab_size = size,
            Ok(Order::Hurry(size)) => make(ready, size),
            Ok(Order::Replace) => {}
            Err(RecvTimeoutError::Timeout) => {
                make(ready, tab_size);
                patience = Duration::MAX;
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

fn make(ready: &Mutex<Option<Blank>>, size: Size) {
    let mut ready = ready.lock();
    if !fits(ready.as_ref(), size) {
        *ready = Blank::make(size).inspect_err(|error| log::info!("can't make a spare canvas: {error}")).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::MetadataExt;
    use std::time::Instant;

    const SMALL: Size = Size { width: 8, height: 8, scale: 100 };
    const LARGE: Size = Size { width: 64, height: 64, scale: 100 };

    fn wait_and_take(spare: &SpareCanvas, size: Size) -> Blank {
        let began = Instant::now();
        loop {
            if let Some(blank) = spare.take(size) {
                return blank;
            }
            assert!(began.elapsed() < Duration::from_secs(60), "no spare was made");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    #[test]
    fn a_spare_that_is_taken_is_replaced_by_another() {
        let spare = SpareCanvas::new(SMALL);
        let first = wait_and_take(&spare, SMALL);
        let second = wait_and_take(&spare, SMALL);
        assert_ne!(first.file.metadata().unwrap().ino(), second.file.metadata().unwrap().ino());
    }

    #[test]
    fn the_spare_follows_the_size_of_a_tab() {
        let spare = SpareCanvas::new(SMALL);
        spare.expect(LARGE);
        assert_eq!(wait_and_take(&spare, LARGE).file.metadata().unwrap().len(), 64 * 64 * 4);
    }

    #[test]
    fn a_spare_of_another_size_is_left() {
        let spare = SpareCanvas::new(SMALL);
        make(&spare.ready, SMALL);
        assert!(spare.take(LARGE).is_none());
        assert!(spare.take(SMALL).is_some());
    }
}
