//! What apps copy to the desktop's clipboard, and the rich text and pictures that they paste from it.

use crate::Remote;
use crate::board::Board;
use crate::wayland::{Form, HTML, PNG, TEXT};
use anyhow::Result;
use image::{ExtendedColorType, ImageEncoder, ImageFormat, codecs::png::PngEncoder};
use pico_services::Refusal;
use pico_services::clipboard::{Format, Picture};
use pico_shell_services::clipboard::{Copied, DesktopClipboard};

/// Text goes by way of the window's thread. HTML and pictures may take a while, so the app's own thread moves them.
pub struct SharedClipboard(pub Remote);

impl DesktopClipboard for SharedClipboard {
    fn read(&self, format: Format) -> Option<Vec<u8>> {
        let read = if format == Format::Html { self.read_html() } else { self.read_picture() };
        read.inspect_err(|error| log::debug!("there is no {format:?} to paste: {error}")).ok()
    }

    fn write(&self, copied: Copied<'_>) -> Result<(), Refusal> {
        let outcome = match copied {
            Copied::Text(text) => self.write_text(Board::Clipboard, text),
            Copied::Selection(text) => self.write_text(Board::Primary, text),
            Copied::Html { html, text } => self.write_html(html, text),
            Copied::Picture(picture) => self.write_picture(picture),
        };
        outcome.map_err(|error| {
            log::warn!("can't copy: {error}");
            Refusal::Failed
        })
    }
}

impl SharedClipboard {
    fn read_html(&self) -> Result<Vec<u8>> {
        let wayland = &self.0.wayland;
        if !wayland.is_open() {
            return Ok(arboard::Clipboard::new()?.get().html()?.into_bytes());
        }
        let bytes = wayland.read(Board::Clipboard, HTML, Format::Html.max_size())?;
        Ok(String::from_utf8(bytes)?.into_bytes())
    }

    fn read_picture(&self) -> Result<Vec<u8>> {
        let encode = |picture: Picture<'_>| [&picture.header(), picture.pixels].concat();
        let wayland = &self.0.wayland;
        if !wayland.is_open() {
            let image = arboard::Clipboard::new()?.get_image()?;
            return Ok(encode(Picture {
                width: image.width as u32,
                height: image.height as u32,
                pixels: &image.bytes,
            }));
        }
        let png = wayland.read(Board::Clipboard, PNG, Format::Picture.max_size())?;
        let image = image::load_from_memory_with_format(&png, ImageFormat::Png)?.into_rgba8();
        Ok(encode(Picture { width: image.width(), height: image.height(), pixels: &image }))
    }

    fn write_text(&self, board: Board, text: &str) -> Result<()> {
        self.0.copy(board, text.into());
        Ok(())
    }

    fn write_html(&self, html: &str, text: &str) -> Result<()> {
        let wayland = &self.0.wayland;
        if !wayland.is_open() {
            return Ok(arboard::Clipboard::new()?.set_html(html, Some(text))?);
        }
        let rich = Form { types: HTML, bytes: html.as_bytes().into() };
        let plain = Form { types: TEXT, bytes: text.as_bytes().into() };
        wayland.write(Board::Clipboard, vec![rich, plain])
    }

    fn write_picture(&self, Picture { width, height, pixels }: Picture<'_>) -> Result<()> {
        let wayland = &self.0.wayland;
        if !wayland.is_open() {
            let image =
                arboard::ImageData { width: width as usize, height: height as usize, bytes: pixels.into() };
            return Ok(arboard::Clipboard::new()?.set_image(image)?);
        }
        let mut png = Vec::new();
        PngEncoder::new(&mut png).write_image(pixels, width, height, ExtendedColorType::Rgba8)?;
        wayland.write(Board::Clipboard, vec![Form { types: PNG, bytes: png.into() }])
    }
}
