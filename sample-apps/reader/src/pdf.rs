//! A PDF's pages, as pixels.

use egui::{Color32, ColorImage, Vec2, vec2};
use hayro::hayro_interpret::InterpreterSettings;
use hayro::hayro_interpret::util::TransformExt;
use hayro::hayro_syntax::{self, LoadPdfError};
use hayro::kurbo::Affine;
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::vello_cpu::{Pixmap, RasterizerSettings, RenderContext, Resources, TargetInit};
use hayro::{RenderCache, RenderSettings};

/// The longest side that a PDF may give a page, in points.
const MAX_SIDE: f32 = 14_400.0;

pub enum Failure {
    NeedsPassword,
    Damaged,
}

pub struct Pdf {
    /// It lasts as long as the app: another document gets another tab.
    parsed: &'static hayro_syntax::Pdf,
    cache: RenderCache<'static>,
    /// In points.
    pub sizes: Vec<Vec2>,
}

impl Pdf {
    pub fn parse(bytes: Vec<u8>, password: &str) -> Result<Self, Failure> {
        let parsed = hayro_syntax::Pdf::new_with_password(bytes, password).map_err(|error| match error {
            LoadPdfError::Decryption(_) => Failure::NeedsPassword,
            LoadPdfError::Invalid => Failure::Damaged,
        })?;
        let size = |(width, height): (f32, f32)| {
            vec2(width, height).max(Vec2::splat(1.0)).min(Vec2::splat(MAX_SIDE))
        };
        let sizes: Vec<_> = parsed.pages().iter().map(|page| size(page.render_dimensions())).collect();
        if sizes.is_empty() {
            return Err(Failure::Damaged);
        }
        Ok(Self { parsed: Box::leak(Box::new(parsed)), cache: RenderCache::new(), sizes })
    }

    /// A part of a page, at `scale` pixels to the point.
    pub fn render(
        &self,
        page: usize,
        scale: f32,
        [left, top]: [u32; 2],
        [width, height]: [u16; 2],
    ) -> ColorImage {
        let (page, mut context) = (&self.parsed.pages()[page], RenderContext::new(width, height));
        let transform = Affine::translate((-f64::from(left), -f64::from(top)))
            * Affine::scale(scale.into())
            * page.initial_transform(true).to_kurbo();
        let settings = (InterpreterSettings::default(), RenderSettings::default());
        hayro::render_into(page, &self.cache, &settings.0, &settings.1, &mut context, transform);
        context.flush();
        let mut pixmap = Pixmap::new(width, height);
        let on_paper =
            RasterizerSettings { target_init: TargetInit::Clear(WHITE), ..RasterizerSettings::default() };
        context.render_with(&mut pixmap, &mut Resources::default(), on_paper);
        let pixels = pixmap.data().iter().map(|pixel| Color32::from_rgb(pixel.r, pixel.g, pixel.b));
        ColorImage::new([width.into(), height.into()], pixels.collect())
    }
}
