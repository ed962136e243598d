//! The start page and the history page.

use super::style::Palette;
use super::{icons, pages};
use crate::tabs::Action;
use crate::{Destination, Place, Shell};
use egui::{
    Rect, Response, RichText, Sense, TextEdit, TextStyle, TextWrapMode, Ui, Vec2, WidgetInfo, WidgetText,
    WidgetType, pos2, vec2,
};

const TILE: Vec2 = vec2(108.0, 112.0);
const RECENT: usize = 6;
const MAX_ROWS: usize = 200;

#[derive(Default)]
pub struct Lists {
    /// Known apps, bookmarks and history, read when they are first shown.
    places: Option<[Vec<Place>; 3]>,
    search: String,
}

impl Lists {
    pub fn titles(&self) -> impl Iterator<Item = &str> {
        self.places
            .iter()
            .flatten()
            .flat_map(|places| places.iter().take(MAX_ROWS))
            .map(|place| place.title.as_str())
    }

    pub fn show(&mut self, ui: &mut Ui, shell: &dyn Shell, is_history: bool) -> Option<Action> {
        let [apps, bookmarks, history] =
            &*self.places.get_or_insert_with(|| [shell.known_apps(), shell.bookmarks(), shell.history()]);
        pages::heading(ui, if is_history { "History" } else { "Picodesk" });
        if is_history {
            let tools = |ui: &mut Ui| {
                ui.add(TextEdit::singleline(&mut self.search).hint_text("Search").margin(vec2(8.0, 5.0)));
                ui.button("Clear history").clicked().then_some(Action::ClearHistory)
            };
            let (cleared, search) = (ui.horizontal(tools).inner, self.search.to_lowercase());
            let found = history.iter().filter(|place| {
                format!("{} {}", place.title, place.address()).to_lowercase().contains(&search)
            });
            return rows(ui, found.take(MAX_ROWS)).or(cleared);
        }
        ui.weak("Type a link above. Each app runs in a container of its own, with nothing to install.");
        let tiles =
            |ui: &mut Ui| apps.iter().fold(None, |action, app| opening(&tile(ui, app), app).or(action));
        let mut action = ui.horizontal_wrapped(tiles).inner;
        for (name, places) in
            [("Bookmarks", &bookmarks[..]), ("Recent", &history[..history.len().min(RECENT)])]
        {
            if !places.is_empty() {
                ui.label(RichText::new(name).strong());
                action = rows(ui, places.iter()).or(action);
            }
        }
        action
    }
}

/// One line, with its icon, address and title.
pub fn row(ui: &mut Ui, place: &Place, is_chosen: bool) -> Response {
    let (response, palette) = (widget(ui, vec2(ui.available_width(), 30.0), place), Palette::of(ui));
    let rect = response.rect;
    if ui.is_rect_visible(rect) {
        if is_chosen {
            ui.painter().rect_filled(rect, 7, palette.accent.gamma_multiply(0.2));
        }
        icons::app(
            ui,
            Rect::from_center_size(rect.left_center() + vec2(16.0, 0.0), Vec2::splat(16.0)),
            place.icon.as_ref(),
            place.name(),
        );
        let mut left = rect.min.x + 34.0;
        // The address goes first: the title is the app's own word, and could pass for one.
        for (text, ink, share) in [(place.address(), palette.accent, 0.6), (&place.title, palette.ink, 1.0)] {
            let galley = WidgetText::from(text).into_galley(
                ui,
                Some(TextWrapMode::Truncate),
                (rect.max.x - left) * share,
                TextStyle::Body,
            );
            let size = galley.size();
            ui.painter().galley(pos2(left, rect.center().y - size.y / 2.0), galley, ink);
            left += size.x + 14.0;
        }
    }
    response
}

fn rows<'a>(ui: &mut Ui, places: impl Iterator<Item = &'a Place>) -> Option<Action> {
    let contents = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        places.fold(None, |action, place| opening(&row(ui, place, false), place).or(action))
    };
    ui.scope(contents).inner
}

fn tile(ui: &mut Ui, app: &Place) -> Response {
    let (response, palette) = (widget(ui, TILE, app), Palette::of(ui));
    let top = response.rect.center_top();
    icons::app(
        ui,
        Rect::from_center_size(top + vec2(0.0, 36.0), Vec2::splat(48.0)),
        app.icon.as_ref(),
        app.name(),
    );
    let host = app.address().split('/').next().unwrap_or_default();
    for (text, size, ink, down) in
        [(app.title.as_str(), 14.5, palette.ink, 68.0), (host, 12.0, palette.faint, 88.0)]
    {
        let galley = WidgetText::from(RichText::new(text).size(size)).into_galley(
            ui,
            Some(TextWrapMode::Truncate),
            TILE.x - 8.0,
            TextStyle::Body,
        );
        ui.painter().galley(top + vec2(-galley.size().x / 2.0, down), galley, ink);
    }
    response.on_hover_text(app.address())
}

fn widget(ui: &mut Ui, size: Vec2, place: &Place) -> Response {
    let response = ui.allocate_response(size, Sense::click());
    response.widget_info(|| {
        WidgetInfo::labeled(WidgetType::Link, true, format!("{}, {}", place.title, place.address()))
    });
    icons::highlight(ui, &response);
    response
}

fn opening(response: &Response, place: &Place) -> Option<Action> {
    let destination =
        if response.clicked_with_open_in_background() { Destination::Beside } else { Destination::Here };
    (response.clicked() || response.middle_clicked()).then(|| Action::Open(place.link.clone(), destination))
}
