//! The controls' colours, light and dark.

use crate::Tone;
use egui::{Color32, Context, CornerRadius, Shadow, Stroke, Theme, Ui, vec2};

pub struct Palette {
    pub strip: Color32,
    pub bar: Color32,
    pub field: Color32,
    pub rule: Color32,
    pub page: Color32,
    pub ink: Color32,
    pub faint: Color32,
    pub accent: Color32,
    /// The label's background and text: when all is well, and for a warning.
    pub chips: [(Color32, Color32); 2],
}

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

const LIGHT: Palette = Palette {
    strip: rgb(0xdfe3ea),
    bar: rgb(0xfdfdfe),
    field: rgb(0xeceff4),
    rule: rgb(0xd0d4dc),
    page: rgb(0xf6f7f9),
    ink: rgb(0x1a1b1f),
    faint: rgb(0x5a5f69),
    accent: rgb(0x1c71d8),
    chips: [(rgb(0xd5f2dc), rgb(0x0b4d1e)), (rgb(0xffe8b0), rgb(0x5c3d00))],
};

const DARK: Palette = Palette {
    strip: rgb(0x17181c),
    bar: rgb(0x2c2e34),
    field: rgb(0x1d1e23),
    rule: rgb(0x45484f),
    page: rgb(0x202126),
    ink: rgb(0xf0f1f4),
    faint: rgb(0xa9adb6),
    accent: rgb(0x78aeed),
    chips: [(rgb(0x17452a), rgb(0xbdf0cb)), (rgb(0x54400b), rgb(0xffe2a0))],
};

impl Palette {
    pub fn of(ui: &Ui) -> &'static Self {
        if ui.visuals().dark_mode { &DARK } else { &LIGHT }
    }

    /// The background and the text of one of the label's facts.
    pub fn chip(&self, tone: Tone) -> (Color32, Color32) {
        let [good, warning] = self.chips;
        match tone {
            Tone::Good => good,
            Tone::Warning => warning,
            Tone::Plain => (self.field, self.ink),
        }
    }

    pub fn hover(&self) -> Color32 {
        self.ink.gamma_multiply(0.1)
    }
}

pub fn context() -> Context {
    let context = Context::default();
    super::fonts::install(&context);
    context
        .options_mut(|options| (options.zoom_with_keyboard, options.fallback_theme) = (false, Theme::Light));
    for (theme, palette) in [(Theme::Light, &LIGHT), (Theme::Dark, &DARK)] {
        context.style_mut_of(theme, |style| {
            // Nothing moves by itself, so that an idle window uses no CPU.
            (style.animation_time, style.visuals.text_cursor.blink) = (0.0, false);
            style.scroll_animation = egui::style::ScrollAnimation::none();
            style.text_styles.values_mut().for_each(|font| font.size += 1.5);
            (style.spacing.button_padding, style.spacing.item_spacing) = (vec2(12.0, 5.0), vec2(6.0, 6.0));
            let visuals = &mut style.visuals;
            (visuals.window_fill, visuals.window_stroke) = (palette.bar, Stroke::new(1.0, palette.rule));
            (visuals.weak_text_color, visuals.hyperlink_color) = (Some(palette.faint), palette.accent);
            visuals.popup_shadow =
                Shadow { offset: [0, 3], blur: 10, spread: 0, color: Color32::from_black_alpha(50) };
            visuals.menu_corner_radius = CornerRadius::same(10);
            let widgets = &mut visuals.widgets;
            for widget in [
                &mut widgets.noninteractive,
                &mut widgets.inactive,
                &mut widgets.hovered,
                &mut widgets.active,
            ] {
                (widget.fg_stroke.color, widget.corner_radius, widget.expansion) =
                    (palette.ink, CornerRadius::same(4), 0.0);
            }
        });
    }
    context
}
