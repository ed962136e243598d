//! The start page and the history page.

use super::style::Palette;
use super::{icons, pages};
use crate::tabs::Action;
use crate::{Destination, Place, Shell};
use egui::{
    Align2, Rect, Response, RichText, Sense, TextEdit, TextStyle, TextWrapMode, Ui, Vec2, WidgetInfo,
    WidgetText, WidgetType, pos2, vec2,
};
use jiff::Zoned;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use std::collections::HashSet;

const TILE: Vec2 = vec2(108.0, 112.0);
const RECENT: usize = 6;
const MAX_ROWS: usize = 200;
const NO_APPS: [&str; 3] = [
    "You have opened no apps yet",
    "An app's link looks like pico://example.com/notes. Click one on a web page or in a message, or type it above. A site's name alone shows its apps.",
    "Each app that you open will be listed here. To make one of your own, run `picodesk new hello`.",
];

#[derive(Default)]
pub struct Lists {
    /// Known apps, bookmarks and history, read when they are first shown.
    places: Option<[Vec<Place>; 3]>,
    search: String,
}

impl Lists {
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
            return rows_by_day(ui, &found.take(MAX_ROWS).collect::<Vec<_>>()).or(cleared);
        }
        ui.weak("Type a link above. Each app runs in a container of its own, with nothing to install.");
        if apps.is_empty() {
            let [heading, advice @ ..] = NO_APPS;
            ui.label(RichText::new(heading).strong());
            for line in advice {
                ui.label(line);
            }
        }
        let tiles =
            |ui: &mut Ui| apps.iter().fold(None, |action, app| opening(&tile(ui, app), app).or(action));
        let mut action = ui.horizontal_wrapped(tiles).inner;
        let mut links = HashSet::new();
        let recent: Vec<_> = history.iter().filter(|place| links.insert(&place.link)).take(RECENT).collect();
        for (name, places) in [("Bookmarks", bookmarks.iter().collect()), ("Recent", recent)] {
            if !places.is_empty() {
                ui.label(RichText::new(name).strong());
                action = rows(ui, &places, |_| None).or(action);
            }
        }
        action
    }
}

/// One line, with its icon, address and title, and with `margin` at its right.
pub fn row(ui: &mut Ui, place: &Place, is_chosen: bool, margin: Option<String>) -> Response {
    let (response, palette) = (widget(ui, vec2(ui.available_width(), 30.0), place), Palette::of(ui));
    if let Some(text) = &margin {
        let label = format!("{}, {}, {text}", place.title, place.address());
        ui.ctx().accesskit_node_builder(response.id, |node| node.set_label(label));
    }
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
        let mut right = rect.max.x;
        if let Some(text) = margin {
            let font = TextStyle::Body.resolve(ui.style());
            let end = rect.right_center() - vec2(10.0, 0.0);
            right = ui.painter().text(end, Align2::RIGHT_CENTER, text, font, palette.faint).min.x - 10.0;
        }
        // The address goes first: the title is the app's own word, and could pass for one.
        for (text, ink, share) in [(place.address(), palette.accent, 0.6), (&place.title, palette.ink, 1.0)] {
            let galley = WidgetText::from(text).into_galley(
                ui,
                Some(TextWrapMode::Truncate),
                (right - left) * share,
                TextStyle::Body,
            );
            let size = galley.size();
            ui.painter().galley(pos2(left, rect.center().y - size.y / 2.0), galley, ink);
            left += size.x + 14.0;
        }
    }
    response
}

/// `margin` gives the text for the right of a row.
fn rows(ui: &mut Ui, places: &[&Place], margin: impl Fn(&Place) -> Option<String>) -> Option<Action> {
    let contents = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        let mut action = None;
        for place in places {
            action = opening(&row(ui, place, false, margin(place)), place).or(action);
        }
        action
    };
    ui.scope(contents).inner
}

/// Puts a heading over each day's places, and the time beside each.
fn rows_by_day(ui: &mut Ui, places: &[&Place]) -> Option<Action> {
    let zone = TimeZone::system();
    let local_time = |place: &Place| place.shown_at.map(|time| time.to_zoned(zone.clone()));
    let day = |place: &Place| local_time(place).map(|time| time.date());
    let today = Zoned::now().date();
    let mut action = None;
    for places in places.chunk_by(|one, other| day(one) == day(other)) {
        ui.label(RichText::new(name_of_day(day(places[0]), today)).strong());
        action = rows(ui, places, |place| Some(local_time(place)?.strftime("%R").to_string())).or(action);
    }
    action
}

fn name_of_day(day: Option<Date>, today: Date) -> String {
    match day {
        None => "Earlier".into(),
        Some(day) if day == today => "Today".into(),
        Some(day) if today.yesterday().is_ok_and(|yesterday| day == yesterday) => "Yesterday".into(),
        Some(day) => day.strftime("%A, %-d %B %Y").to_string(),
    }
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

pub fn opening(response: &Response, place: &Place) -> Option<Action> {
    let destination =
        if response.clicked_with_open_in_background() { Destination::Beside } else { Destination::Here };
    (response.clicked() || response.middle_clicked()).then(|| Action::Open(place.link.clone(), destination))
}
