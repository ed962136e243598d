//! The containers that run, and closing them.

use parking_lot::{Condvar, Mutex};
use pico_abi::AppId;
use pico_kernel::{Kernel, PortId};
use std::collections::HashMap;
use std::time::Duration;

/// How long an app with stored data has to save it, once it is closed.
const GRACE: Duration = Duration::from_millis(2500);

pub struct Instance {
    /// `HOST/APP`.
    pub name: String,
    pub app: AppId,
    /// The port of the window or command that shows it.
    pub shell: PortId,
    pub closing: bool,
}

#[derive(Default)]
pub struct Instances {
    table: Mutex<HashMap<PortId, Instance>>,
    changed: Condvar,
}

impl Instances {
    pub fn add(&self, container: PortId, instance: Instance) {
        self.table.lock().insert(container, instance);
    }

    pub fn remove(&self, container: PortId) -> Option<Instance> {
        let instance = self.table.lock().remove(&container);
        self.changed.notify_all();
        instance
    }

    /// Returns, once they have gone, whether any were running.
    pub fn close(&self, kernel: &Kernel, which: impl Fn(PortId, &Instance) -> bool) -> bool {
        let (mut table, mut doomed) = (self.table.lock(), Vec::new());
        for (&port, instance) in table.iter_mut().filter(|(port, instance)| which(**port, instance)) {
            instance.closing = true;
            // A runtime that finds its shell gone commits, and exits.
            kernel.kill(if kernel.holds_anchor(port) { instance.shell } else { port });
            doomed.push(port);
        }
        let some_remain = |table: &mut HashMap<_, _>| doomed.iter().any(|port| table.contains_key(port));
        if self.changed.wait_while_for(&mut table, some_remain, GRACE).timed_out() {
            doomed.iter().for_each(|&port| kernel.kill(port));
            self.changed.wait_while(&mut table, some_remain);
        }
        !doomed.is_empty()
    }

    /// So that the next to use an app's data doesn't find it busy.
    pub fn wait_for_those_closing(&self, app: AppId) {
        let is_closing = |instance: &Instance| instance.app == app && instance.closing;
        self.changed.wait_while(&mut self.table.lock(), |table| table.values().any(is_closing));
    }

    pub fn ends_within(&self, container: PortId, time: Duration) -> bool {
        !self
            .changed
            .wait_while_for(&mut self.table.lock(), |table| table.contains_key(&container), time)
            .timed_out()
    }
}
