//! Runs an egui app on a Picodesk canvas, with input methods, the clipboard, cursors, links, screen readers, fallback
//! fonts and the user's theme.

mod accessibility;
mod embed;
mod fields;
mod fonts;
mod input;
mod output;
mod surface;

pub use egui;
pub use embed::Embed;
pub use pico_text::shape;
pub use surface::Surface;

use egui::{Context, Id, Ui};
use std::io;

/// Calls `show` whenever there is input or egui asks to, and draws what has changed. It returns only if it fails.
pub fn run(mut show: impl FnMut(&mut Ui)) -> io::Result<()> {
    let context = Context::default();
    let mut surface = Surface::open(&context)?;
    context.options_mut(|options| options.zoom_with_keyboard = false);
    context.all_styles_mut(|style| style.text_styles.values_mut().for_each(|font| font.size += 1.0));
    loop {
        let pass = context.run_ui(surface.take_input(), &mut show);
        surface.show(pass, context.global_style().visuals.panel_fill)?;
        surface.wait(None)?;
    }
}

/// True once at the start, and once after each link that the user has opened to this app.
pub fn take_link(context: &Context) -> bool {
    context.data_mut(|data| std::mem::take(data.get_temp_mut_or(link_id(), true)))
}

fn link_id() -> Id {
    Id::new("pico link")
}

/// The same place on the canvas, in pixels.
fn pixels(context: &Context, rect: egui::Rect) -> pico_sdk::Rect {
    let rect = rect * context.pixels_per_point();
    let [x, y, right, bottom] =
        [rect.min.x, rect.min.y, rect.max.x, rect.max.y].map(|edge| edge.round() as u32);
    pico_sdk::Rect { x, y, width: right.saturating_sub(x), height: bottom.saturating_sub(y) }
}
