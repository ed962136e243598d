//! The row of tabs.

use super::style::Palette;
use super::{icons, menu};
use crate::tabs::{Action, Stop, Tab, Tabs};
use crate::{Command, View};
use egui::accesskit::Role;
use egui::{
    CornerRadius, Id, Popup, Rect, Sense, TextStyle, TextWrapMode, Ui, Vec2, WidgetInfo, WidgetText,
    WidgetType, pos2, vec2,
};

const MAX_WIDTH: f32 = 220.0;
const BUTTON: f32 = 22.0;
/// A tab that is let go this far from the row gets a window of its own.
const TEAR_OFF: f32 = 60.0;

pub fn show(ui: &Ui, tabs: &Tabs) -> Option<Action> {
    let row = ui.max_rect().with_min_y(ui.max_rect().min.y + 4.0);
    // Tabs shrink as they multiply, so that every one stays in reach.
    let width = ((row.width() - 36.0) / tabs.all.len() as f32).min(MAX_WIDTH).floor();
    let slot = |index: usize| {
        Rect::from_min_size(row.min + vec2(index as f32 * width, 0.0), vec2(width, row.height()))
    };
    let mut action = None;
    for (index, tab) in tabs.all.iter().enumerate() {
        let (is_current, id, view) = (index == tabs.current, Id::new(("tab", tab.id)), describe(tab));
        let response = ui.interact(slot(index), id, Sense::click_and_drag());
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, true, &view.title));
        ui.ctx().accesskit_node_builder(id, |node| {
            node.set_role(Role::Tab);
            node.set_selected(is_current);
        });
        if is_current {
            ui.painter().rect_filled(
                response.rect.with_max_y(row.max.y + 1.0),
                CornerRadius { nw: 9, ne: 9, sw: 0, se: 0 },
                Palette::of(ui).bar,
            );
        } else if index + 1 != tabs.current {
            ui.painter().vline(
                response.rect.max.x,
                row.y_range().shrink(8.0),
                (1.0, Palette::of(ui).hover()),
            );
        }
        if !is_current || response.has_focus() {
            icons::highlight(ui, &response);
        }
        let pointer = response.interact_pointer_pos().filter(|_| response.dragged());
        let dragged_to =
            pointer.map(|at| (1..tabs.all.len()).rfind(|&other| slot(other).min.x <= at.x).unwrap_or(0));
        let is_torn_off = response.drag_stopped()
            && tabs.all.len() > 1
            && response.interact_pointer_pos().is_none_or(|at| row.distance_to_pos(at) > TEAR_OFF);
        if is_torn_off {
            action = Some(Action::MoveToNewWindow(index));
        } else if contents(ui, response.rect, tab, &view, is_current) || response.middle_clicked() {
            action = Some(Action::Close(Some(index)));
        } else if (response.clicked() || response.dragged()) && !is_current {
            action = Some(Action::Select(index));
        } else if let Some(to) = dragged_to.filter(|&to| to != index) {
            action = Some(Action::Move(to));
        }
        action = menu::show(Popup::context_menu(&response), |ui| tab_menu(ui, tabs, index, &view)).or(action);
        response.on_hover_text(format!("{}\n{}", view.title, view.name).trim_end());
    }
    let place =
        Rect::from_center_size(slot(tabs.all.len()).left_center() + vec2(18.0, -1.0), Vec2::splat(26.0));
    if icons::button(ui, place, Id::new("new tab"), icons::PLUS, "New tab (Ctrl+T)").clicked() {
        Some(Action::NewTab)
    } else {
        action
    }
}

fn tab_menu(ui: &mut Ui, tabs: &Tabs, index: usize, view: &View) -> Option<Action> {
    let for_an_app =
        [("Reload tab", "", Action::Reload(Some(index))), ("Copy link", "", Action::Copy(view.link.clone()))];
    let picked = ui.add_enabled_ui(!view.link.is_empty(), |ui| menu::items(ui, for_an_app)).inner;
    let moves = [
        (tabs.all.len() > 1, "Move to a new window", Action::MoveToNewWindow(index)),
        (tabs.peers.window_count() > 1, "Move to the other window", Action::MoveToOtherWindow(index)),
    ];
    let picked = moves.into_iter().fold(picked, |picked, (is_possible, name, action)| {
        ui.add_enabled_ui(is_possible, |ui| menu::items(ui, [(name, "", action)])).inner.or(picked)
    });
    let for_any = [
        ("Close this tab", "", Action::Close(Some(index))),
        ("Reopen closed tab", "Ctrl+Shift+T", Action::Reopen),
    ];
    menu::items(ui, for_any).or(picked)
}

fn describe(tab: &Tab) -> View {
    let title = if let Stop::Page(page) = tab.trail.here() { page.title() } else { "New tab" };
    tab.trail.app().map_or_else(|| View { title: title.into(), ..View::default() }, |app| app.view())
}

/// Returns whether the user closed it.
fn contents(ui: &Ui, rect: Rect, tab: &Tab, view: &View, is_current: bool) -> bool {
    let (mut left, mut right) = (rect.min.x + (rect.width() / 2.0 - 8.0).clamp(0.0, 10.0), rect.max.x - 5.0);
    let mut button = |figure: icons::Figure, name: &str, is_close: bool| {
        right -= BUTTON;
        let place = Rect::from_center_size(pos2(right + BUTTON / 2.0, rect.center().y), Vec2::splat(BUTTON));
        icons::button(ui, place, Id::new((tab.id, is_close)), figure, name).clicked()
    };
    let is_closed = (is_current || rect.width() > 100.0) && button(icons::CLOSE, "Close tab (Ctrl+W)", true);
    if let Some((app, muted)) = tab.trail.app().zip(view.muted).filter(|_| is_current || rect.width() > 56.0)
    {
        let (figure, name) = if muted { (icons::SILENCE, "Unmute tab") } else { (icons::SOUND, "Mute tab") };
        if button(figure, name, false) {
            app.command(Command::Mute(!muted));
        }
    }
    if !view.name.is_empty() && left + 11.0 <= right {
        icons::app(
            ui,
            Rect::from_min_size(pos2(left, rect.center().y - 8.0), Vec2::splat(16.0)),
            view.icon.as_ref(),
            &view.name,
        );
        left += 24.0;
    }
    if right - left > 16.0 {
        let galley = WidgetText::from(&view.title).into_galley(
            ui,
            Some(TextWrapMode::Truncate),
            right - left,
            TextStyle::Body,
        );
        ui.painter().galley(pos2(left, rect.center().y - galley.size().y / 2.0), galley, Palette::of(ui).ink);
    }
    is_closed
}
