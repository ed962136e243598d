//! Where the present tab's apps are in the window.

use crate::{App, Page, View};
use egui::output::IMEOutput;
use egui::{CursorIcon, pos2, vec2};
use pico_services::display::Rect;
use std::sync::Arc;

#[derive(Clone)]
pub struct Pane {
    pub app: Arc<dyn App>,
    /// In the window's pixels.
    pub rect: Rect,
    pub view: View,
}

/// The tab's own app, and then its frames, which never overlap.
pub fn of(app: Option<&Arc<dyn App>>, whole: Rect) -> Vec<Pane> {
    let pane = |rect: Rect, app: Arc<dyn App>| Pane { view: app.view(), app, rect };
    let mut panes: Vec<_> = app.map(|app| pane(whole, app.clone())).into_iter().collect();
    if let Some(app) = app.filter(|_| panes[0].has_canvas()) {
        let place = |rect: Rect| Rect { x: whole.x + rect.x, y: whole.y + rect.y, ..rect }.overlap(whole);
        panes.extend(app.frames().into_iter().map(|(rect, app)| pane(place(rect), app)));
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

    /// In egui's points.
    pub fn area(&self, scale: f32) -> egui::Rect {
        points(self.rect, scale)
    }

    /// Where an input method should show its candidates, if the app wants one. It is never outside the pane.
    pub fn caret(&self, scale: f32) -> Option<IMEOutput> {
        let (area, caret) = (self.area(scale), points(self.view.caret?, scale));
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
