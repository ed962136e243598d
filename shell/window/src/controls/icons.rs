//! The controls' pictures, as lines, so that they are sharp at any scale; and apps' icons.

use super::style::Palette;
use crate::Icon;
use egui::emath::GuiRounding;
use egui::{
    Align2, Color32, ColorImage, FontId, Id, Rect, Response, Sense, Shape, TextureHandle, TextureOptions, Ui,
    Vec2,
};
use egui::{WidgetInfo, WidgetType, pos2, vec2};

/// Lines through points, on a grid whose centre is 0.
pub type Figure = &'static [&'static [(f32, f32)]];

pub const BACK: Figure = &[&[(-0.5, -6.), (-6.5, 0.), (-0.5, 6.)], &[(-6., 0.), (6.5, 0.)]];
pub const FORWARD: Figure = &[&[(0.5, -6.), (6.5, 0.), (0.5, 6.)], &[(6., 0.), (-6.5, 0.)]];
#[rustfmt::skip]
pub const RELOAD: Figure = &[
    &[(5.6, 2.2), (4.2, 4.2), (2.3, 5.5), (0., 6.), (-2.3, 5.5), (-4.2, 4.2), (-5.5, 2.3), (-6., 0.),
      (-5.5, -2.3), (-4.2, -4.2), (-2.3, -5.5), (0., -6.), (2.3, -5.5), (4.2, -4.2), (6., -2.)],
    &[(6., -6.5), (6., -2.), (1.5, -2.)],
];
#[rustfmt::skip]
pub const STAR: Figure = &[&[
    (0., -7.), (2.1, -2.4), (7., -1.9), (3.4, 1.5), (4.3, 6.4), (0., 3.9),
    (-4.3, 6.4), (-3.4, 1.5), (-7., -1.9), (-2.1, -2.4), (0., -7.),
]];
pub const MENU: Figure = &[&[(-6., -4.5), (6., -4.5)], &[(-6., 0.), (6., 0.)], &[(-6., 4.5), (6., 4.5)]];
pub const CLOSE: Figure = &[&[(-3.5, -3.5), (3.5, 3.5)], &[(-3.5, 3.5), (3.5, -3.5)]];
pub const PLUS: Figure = &[&[(-5., 0.), (5., 0.)], &[(0., -5.), (0., 5.)]];
const SPEAKER: &[(f32, f32)] =
    &[(-6., -2.), (-3.5, -2.), (0., -5.), (0., 5.), (-3.5, 2.), (-6., 2.), (-6., -2.)];
pub const SOUND: Figure = &[SPEAKER, &[(3., -3.5), (4.5, -1.5), (4.5, 1.5), (3., 3.5)]];
pub const SILENCE: Figure = &[SPEAKER, &[(2.5, -2.), (6.5, 2.)], &[(2.5, 2.), (6.5, -2.)]];

/// `name` is what the tooltip shows; a screen reader says it without its shortcut.
pub fn button(ui: &Ui, rect: Rect, id: Id, figure: Figure, name: &str) -> Response {
    let (response, palette) = (ui.interact(rect, id, Sense::click()), Palette::of(ui));
    response.widget_info(|| {
        WidgetInfo::labeled(WidgetType::Button, ui.is_enabled(), name.split(" (").next().unwrap_or(name))
    });
    highlight(ui, &response);
    for line in figure {
        let points = line.iter().map(|&(x, y)| rect.center() + vec2(x, y)).collect();
        ui.painter().add(Shape::line(points, (1.5, palette.ink)));
    }
    response.on_hover_text(name)
}

pub fn highlight(ui: &Ui, response: &Response) {
    let palette = Palette::of(ui);
    if response.hovered() {
        ui.painter().rect_filled(response.rect, 7, palette.hover());
    }
    if response.has_focus() {
        ui.painter().rect_stroke(response.rect, 7, (2.0, palette.accent), egui::StrokeKind::Inside);
    }
}

/// An app with no icon gets its initial, on a colour that its name picks.
pub fn app(ui: &Ui, rect: Rect, icon: Option<&Icon>, name: &str) {
    let side = (rect.width() * ui.pixels_per_point()).round();
    let rect = Rect::from_min_size(
        rect.min.round_to_pixels(ui.pixels_per_point()),
        Vec2::splat(side / ui.pixels_per_point()),
    );
    let Some(icon) = icon else {
        let fill = egui::ecolor::Hsva::new(f32::from(Id::new(name).value() as u8) / 256.0, 0.85, 0.35, 1.0);
        let initial =
            name.split('/').nth(1).and_then(|app| app.chars().next()).unwrap_or('?').to_ascii_uppercase();
        ui.painter().rect_filled(rect, rect.width() / 4.5, fill);
        ui.painter().text(
            rect.center(),
            Align2::CENTER_CENTER,
            initial,
            FontId::proportional(rect.width() * 0.7),
            Color32::WHITE,
        );
        return;
    };
    let id = Id::new((&icon[..], side.to_bits()));
    let texture = ui.data(|data| data.get_temp::<TextureHandle>(id)).unwrap_or_else(|| {
        let texture = ui.ctx().load_texture(
            "icon",
            shrunk(icon, (side as i32).unsigned_abs() as usize),
            TextureOptions::LINEAR,
        );
        ui.data_mut(|data| data.insert_temp(id, texture.clone()));
        texture
    });
    ui.painter().image(
        texture.id(),
        rect,
        Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0)),
        Color32::WHITE,
    );
}

/// The renderer samples only the four nearest pixels, which would leave a small icon ragged.
fn shrunk(icon: &[u8], side: usize) -> ColorImage {
    let whole = (icon.len() / 4).isqrt();
    let (source, side) =
        (ColorImage::from_rgba_unmultiplied([whole; 2], &icon[..whole * whole * 4]), side.clamp(1, whole));
    let span = |index: usize| index * whole / side..((index + 1) * whole).div_ceil(side);
    let average = |index: usize| {
        let covered: Vec<_> = span(index / side)
            .flat_map(|y| span(index % side).map(move |x| (x, y)))
            .map(|at| source[at])
            .collect();
        let [red, green, blue, alpha] = [0, 1, 2, 3].map(|channel| {
            (covered.iter().map(|pixel| usize::from(pixel[channel])).sum::<usize>() / covered.len()) as u8
        });
        Color32::from_rgba_premultiplied(red, green, blue, alpha)
    };
    ColorImage::new([side; 2], (0..side * side).map(average).collect())
}
