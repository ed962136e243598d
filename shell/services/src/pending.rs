//! A request that an app has made, and that is answered later.

use pico_client::Outlet;
use pico_services::Exchange;
use serde::Serialize;

pub struct PendingReply {
    outlet: Outlet,
    exchange: Exchange,
}

impl PendingReply {
    pub fn new(outlet: &Outlet, exchange: Exchange) -> Self {
        Self { outlet: outlet.clone(), exchange }
    }

    pub fn send(self) {
        self.send_with(&[]);
    }

    pub fn send_value(self, value: &impl Serialize) {
        self.outlet.reply(self.exchange, value, &[]);
    }

    pub fn send_with(self, tail: &[u8]) {
        self.outlet.reply(self.exchange, &(), tail);
    }
}
