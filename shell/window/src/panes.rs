//! Where the present tab's apps are in the window.

use crate::stretch::Stretch;
use crate::{App, Page, View};
use egui::output::IMEOutput;
use egui::{CursorIcon, pos2, vec2};
use pico_services::display::{Rect, Size};
use std::sync::Arc;

#[derive(Clone)]
pub struct Pane {
    pub app: Arc<dyn App>,
    /// In the window's pixels.
    pub rect: Rect,
    pub stretch: Stretch,
    pub view: View,
}

/// The tab's own app, and then its frames, which never overlap.
pub fn of(app: &Arc<dyn App>, whole: Rect, stretch: Stretch) -> Vec<Pane> {
    let pane = |rect: Rect, app: Arc<dyn App>| Pane { view: app.view(), app, rect, stretch };
    let mut panes = vec![pane(whole, app.clone())];
    if panes[0].has_canvas() {
        let place = |rect: Rect| Rect { x: whole.x + rect.x, y: whole.y + rect.y, ..rect }.overlap(whole);
        panes.extend(app.frames().into_iter().map(|(rect, app)| pane(place(stretch.to_pane(rect)), app)));
    }
    panes
}

impl Pane {
    pub fn has_canvas(&self) -> bool {
        self.view.page == Page::Canvas
    }

    pub fn is(&self, app: &Arc<dyn App>) -> bool {
        Arc::ptr_eq(&self.app, app)
    }

    /// How much of the app's canvas it shows.
    pub fn canvas_size(&self) -> Size {
        self.stretch.canvas_for(Size { width: self.rect.width, height: self.rect.height, scale: 0 })
    }

    /// Takes a place in the window.
    pub fn on_canvas(&self, (x, y): (i32, i32)) -> (i32, i32) {
        let x = self.stretch.to_canvas(x - self.rect.x.cast_signed());
        let y = self.stretch.to_canvas(y - self.rect.y.cast_signed());
        (x, y)
    }

    /// Returns the part of the window that the app's new frame changes, if it has presented one.
    pub fn take_damage(&self) -> Option<Rect> {
        let area = self.stretch.spread(self.app.take_damage()?);
        Some(Rect { x: self.rect.x + area.x, y: self.rect.y + area.y, ..area }.overlap(self.rect))
    }

    /// Draws a part of the window that lies in this pane. The buffer's rows are `stride` pixels apart.
    pub fn draw(&self, part: Rect, buffer: &mut [u32], stride: usize) {
        let target = &mut buffer[part.y as usize * stride + part.x as usize..];
        let part = Rect { x: part.x - self.rect.x, y: part.y - self.rect.y, ..part };
        let read = |area: Rect, target: &mut [u32], stride: usize| self.app.copy_pixels(area, target, stride);
        self.stretch.copy(self.canvas_size(), part, target, stride, read);
    }

    /// In egui's points.
    pub fn area(&self, scale: f32) -> egui::Rect {
        points(self.rect, scale)
    }

    /// Where an input method should show its candidates, if the app wants one. It is never outside the pane.
    pub fn caret(&self, scale: f32) -> Option<IMEOutput> {
        let (area, caret) = (self.area(scale), points(self.stretch.to_pane(self.view.caret?), scale));
        let rect = egui::Rect::from_points(
            &[caret.min, caret.max].map(|corner| area.clamp(corner + area.min.to_vec2())),
        );
        Some(IMEOutput { rect, cursor_rect: rect })
    }

    pub fn cursor(&self) -> CursorIcon {
        use CursorIcon::*;
        // In the order of `pico_services::tab::Cursor`.
        const ICONS: [CursorIcon; 15] = [
            Default,
            None,
            PointingHand,
            Text,
            Crosshair,
            Move,
            Grab,
            Grabbing,
            ResizeHorizontal,
            ResizeVertical,
            ResizeNwSe,
            ResizeNeSw,
            Wait,
            NotAllowed,
            Cell,
        ];
        ICONS.get(self.view.cursor as usize).copied().unwrap_or(Default)
    }
}

fn points(rect: Rect, scale: f32) -> egui::Rect {
    egui::Rect::from_min_size(pos2(rect.x as f32, rect.y as f32), vec2(rect.width as f32, rect.height as f32))
        / scale
}
