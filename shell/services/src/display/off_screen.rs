//! Canvases that are never shown. Only the shell can give a container shared memory on huge pages.

use super::new_canvas::{give_huge_pages, refuse};
use pico_client::Outlet;
use pico_services::display::OFF_SCREEN_QUOTA;
use pico_services::{Exchange, Refusal};

/// One container's use of its quota. Nothing is given back, so an app can't keep the shell busy clearing memory.
#[derive(Default)]
pub struct OffScreen {
    given: u64,
}

impl OffScreen {
    pub fn give(&mut self, outlet: &Outlet, exchange: Exchange, length: u64) -> Result<(), Refusal> {
        self.charge(length)?;
        let buffer = outlet.port().create_canvas(length).map_err(refuse)?;
        give_huge_pages(&buffer.file, length);
        let sent = outlet.send(exchange, &Ok(()), &[], buffer.id);
        outlet.port().release(buffer.id);
        sent
    }

    fn charge(&mut self, length: u64) -> Result<(), Refusal> {
        if length > OFF_SCREEN_QUOTA - self.given {
            return Err(Refusal::Denied);
        }
        self.given += length;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_container_gets_its_quota_and_no_more() {
        let mut off_screen = OffScreen::default();
        assert_eq!(off_screen.charge(u64::MAX), Err(Refusal::Denied));
        assert_eq!(off_screen.charge(OFF_SCREEN_QUOTA - 1), Ok(()));
        assert_eq!(off_screen.charge(2), Err(Refusal::Denied));
        assert_eq!(off_screen.charge(1), Ok(()));
    }
}
