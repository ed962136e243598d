//! The clipboard: an app reads only what the user pastes into it, and writes only just after they have acted in it.

use crate::display::Screen;
use crate::input::{Gestures, Paste};
use crate::upload::{Piece, Upload};
use pico_client::Outlet;
use pico_services::clipboard::{Format, Picture, Request};
use pico_services::{Exchange, MAX_TAIL, Refusal};
use std::time::{Duration, Instant};

/// So that an app can't begin a copy now, and end it when it likes.
const TIME_TO_COPY: Duration = Duration::from_secs(2);
/// A picture may be eight times as long as a text.
const TIME_TO_COPY_A_PICTURE: Duration = Duration::from_secs(10);

pub trait DesktopClipboard {
    /// Returns HTML or a picture, if the clipboard has one.
    fn read(&self, format: Format) -> Option<Vec<u8>>;
    fn write(&self, copied: Copied<'_>) -> Result<(), Refusal>;
}

pub enum Copied<'a> {
    Text(&'a str),
    Html {
        html: &'a str,
        text: &'a str,
    },
    Picture(Picture<'a>),
    /// For the primary selection.
    Selection(&'a str),
}

/// The service for one container.
pub struct Clipboard {
    desktop: Box<dyn DesktopClipboard + Send>,
    copying: Option<Copying>,
    /// HTML or a picture that the app is reading, piece by piece.
    pasting: Option<(Format, Vec<u8>)>,
}

/// What the app is sending, piece by piece.
struct Copying {
    format: Format,
    upload: Upload,
    deadline: Instant,
}

impl Clipboard {
    pub fn new(desktop: Box<dyn DesktopClipboard + Send>) -> Self {
        Self { desktop, copying: None, pasting: None }
    }

    pub fn serve(
        &mut self,
        screen: &Screen,
        outlet: &Outlet,
        exchange: Exchange,
        request: Request,
        tail: &[u8],
    ) -> Result<(), Refusal> {
        let reply_with = |whole: &[u8], offset: u32| {
            let rest = whole.get(offset as usize..).unwrap_or_default();
            outlet.reply(exchange, &(whole.len() as u32), &rest[..rest.len().min(MAX_TAIL)]);
            rest.len() <= MAX_TAIL
        };
        let (format, offset, is_last) = match request {
            Request::Read { offset } | Request::ReadAs { format: Format::Text, offset } => {
                let mut gestures = screen.gestures();
                reply_with(gestures.pasted(Instant::now()).ok_or(Refusal::Denied)?.text.as_bytes(), offset);
                return Ok(());
            }
            Request::ReadAs { format, offset } => {
                let is_done = reply_with(self.pasted(screen, format, offset)?, offset);
                self.pasting.take_if(|_| is_done);
                return Ok(());
            }
            Request::Write { offset, last } => (Format::Text, offset, last),
            Request::WriteAs { format, offset, last } => (format, offset, last),
        };
        let piece = Piece { offset, bytes: tail, is_last };
        let whole = self.extend(&mut screen.gestures(), format, &piece, Instant::now())?;
        if let Some(whole) = whole {
            self.desktop.write(Copied::parse(format, &whole).ok_or(Refusal::Malformed)?)?;
        }
        outlet.reply(exchange, &(), &[]);
        Ok(())
    }

    /// The desktop is asked once, as a reading begins. An app that only learns the length may begin again at no cost.
    fn pasted(&mut self, screen: &Screen, format: Format, offset: u32) -> Result<&[u8], Refusal> {
        let is_held = self.pasting.as_ref().is_some_and(|(held, _)| *held == format);
        if offset == 0 {
            let mut gestures = screen.gestures();
            let Paste { is_selection, has_been_fetched, .. } =
                gestures.pasted(Instant::now()).ok_or(Refusal::Denied)?;
            if *is_selection || format == Format::Selection {
                return Err(Refusal::Unknown);
            }
            let is_fresh = std::mem::replace(has_been_fetched, true) && is_held;
            drop(gestures);
            if !is_fresh {
                self.pasting = self.desktop.read(format).map(|bytes| (format, bytes));
            }
        }
        match &self.pasting {
            Some((_, bytes)) if bytes.len() > format.max_size() => Err(Refusal::Full),
            Some((held, bytes)) if *held == format => Ok(bytes),
            _ => Err(Refusal::Unknown),
        }
    }

    /// Adds a piece to what is under way, or at offset 0 to something new. Returns the whole, with its last piece.
    fn extend(
        &mut self,
        gestures: &mut Gestures,
        format: Format,
        piece: &Piece<'_>,
        now: Instant,
    ) -> Result<Option<Vec<u8>>, Refusal> {
        let mut copying = self.copying.take();
        if piece.offset == 0 {
            // One click may select something, and copy it or open it too.
            let is_allowed = if format == Format::Selection {
                gestures.take_for_selection(now)
            } else {
                gestures.take(now)
            };
            let time = if format == Format::Picture { TIME_TO_COPY_A_PICTURE } else { TIME_TO_COPY };
            copying = is_allowed.then(|| Copying { format, upload: Upload::default(), deadline: now + time });
        }
        let mut copying = copying
            .filter(|copying| copying.format == format && now <= copying.deadline)
            .ok_or(Refusal::Denied)?;
        let whole = copying.upload.add(piece, format.max_size())?;
        self.copying = whole.is_none().then_some(copying);
        Ok(whole)
    }
}

impl<'a> Copied<'a> {
    fn parse(format: Format, bytes: &'a [u8]) -> Option<Self> {
        let text = || str::from_utf8(bytes).ok();
        match format {
            Format::Text => text().map(Self::Text),
            Format::Html => text()?.split_once('\0').map(|(html, text)| Self::Html { html, text }),
            Format::Picture => Picture::parse(bytes).map(Self::Picture),
            Format::Selection => text().map(Self::Selection),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct NoDesktop;

    impl DesktopClipboard for NoDesktop {
        fn read(&self, _: Format) -> Option<Vec<u8>> {
            None
        }

        fn write(&self, _: Copied<'_>) -> Result<(), Refusal> {
            Ok(())
        }
    }

    /// Sends `ab` in a format just after a click, and then a second piece of plain text.
    fn copy_in_two(first: Format, offset: u32, delay: Duration) -> Result<Option<Vec<u8>>, Refusal> {
        let now = Instant::now();
        let mut gestures = Gestures::default();
        let mut clipboard = Clipboard::new(Box::new(NoDesktop));
        gestures.grant(now);
        clipboard.extend(&mut gestures, first, &Piece { offset: 0, bytes: b"ab", is_last: false }, now)?;
        clipboard.extend(
            &mut gestures,
            Format::Text,
            &Piece { offset, bytes: b"c", is_last: true },
            now + delay,
        )
    }

    #[test]
    fn pieces_that_come_in_time_are_joined() {
        assert_eq!(copy_in_two(Format::Text, 2, TIME_TO_COPY), Ok(Some(b"abc".to_vec())));
    }

    #[test]
    fn a_copy_can_not_be_finished_later() {
        assert_eq!(copy_in_two(Format::Text, 2, 2 * TIME_TO_COPY), Err(Refusal::Denied));
    }

    #[test]
    fn one_click_allows_one_copy() {
        assert_eq!(copy_in_two(Format::Text, 0, Duration::ZERO), Err(Refusal::Denied));
    }

    #[test]
    fn a_selection_leaves_the_click_for_a_copy() {
        assert_eq!(copy_in_two(Format::Selection, 0, Duration::ZERO), Ok(Some(b"c".to_vec())));
    }

    #[test]
    fn a_selection_can_not_be_finished_as_a_copy() {
        assert_eq!(copy_in_two(Format::Selection, 2, Duration::ZERO), Err(Refusal::Denied));
    }
}
