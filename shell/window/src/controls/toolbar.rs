//! Back, Forward and Reload, the address bar, the star and the menu.

use super::address::Address;
use super::style::Palette;
use super::{Scene, icons, menu};
use crate::tabs::{Action, OwnPage};
use crate::{Level, Zoom, ZoomStep};
use egui::{Button, Popup, Response, Shape, Ui, Vec2, vec2};

const BUTTON: f32 = 28.0;
const ZOOM_BUTTON: f32 = 76.0;

pub fn show(ui: &mut Ui, scene: &Scene<'_>, address: &mut Address) -> Option<Action> {
    let (tabs, view) = (scene.tabs, scene.panes.first().map(|pane| &pane.view));
    ui.spacing_mut().item_spacing.x = 4.0;
    let mut action = None;
    for (figure, name, is_enabled, asked) in [
        (icons::BACK, "Back (Alt+Left)", tabs.can_step(-1), Action::Back),
        (icons::FORWARD, "Forward (Alt+Right)", tabs.can_step(1), Action::Forward),
        (icons::RELOAD, "Reload (Ctrl+R)", view.is_some(), Action::Reload(None)),
    ] {
        action = button(ui, figure, name, is_enabled).clicked().then_some(asked).or(action);
    }
    let zoom = view.map(|view| tabs.shell.zoom(&view.name)).filter(|zoom| zoom.level != Level::ACTUAL);
    let room_for_zoom = if zoom.is_some() { 2.0 * (ZOOM_BUTTON + 4.0) } else { 0.0 };
    let field =
        ui.allocate_space(vec2(ui.available_width() - 2.0 * (BUTTON + 4.0) - room_for_zoom, BUTTON)).1;
    action = address.show(ui, field, &*tabs.shell, view.map_or("", |view| &view.link)).or(action);
    if let Some(step) = zoom.and_then(|zoom| zoom_buttons(ui, zoom)) {
        super::release_keyboard(ui.ctx());
        action = Some(Action::Zoom(step));
    }

    let is_marked = view.is_some_and(|view| tabs.shell.is_bookmarked(&view.link));
    let centre = ui.cursor().left_center() + vec2(BUTTON / 2.0, 0.0);
    for edge in icons::STAR[0].windows(2).filter(|_| is_marked) {
        let corners = [(0.0, 0.0), edge[0], edge[1]].map(|corner| centre + Vec2::from(corner));
        ui.painter().add(Shape::convex_polygon(
            corners.into(),
            Palette::of(ui).accent,
            (0.5, Palette::of(ui).accent),
        ));
    }
    let name = if is_marked { "Remove bookmark (Ctrl+D)" } else { "Bookmark (Ctrl+D)" };
    if button(ui, icons::STAR, name, view.is_some_and(|view| !view.name.is_empty())).clicked() {
        action = Some(Action::Bookmark);
    }
    let opener = button(ui, icons::MENU, "Menu", true);
    menu::show(Popup::menu(&opener), main_menu).or(action)
}

fn zoom_buttons(ui: &mut Ui, zoom: Zoom) -> Option<ZoomStep> {
    let size = [ZOOM_BUTTON, BUTTON];
    let reset = ui
        .add_sized(size, Button::new(zoom.level.to_string()).frame_when_inactive(false))
        .on_hover_text("Actual size (Ctrl+Alt+0)");
    let stretch = ui
        .add_sized(size, Button::selectable(zoom.is_stretched, "Stretch"))
        .on_hover_text("For an app that doesn't follow the zoom. It is less sharp.");
    reset.clicked().then_some(ZoomStep::Reset).or(stretch.clicked().then_some(ZoomStep::ToggleStretch))
}

fn button(ui: &mut Ui, figure: icons::Figure, name: &str, is_enabled: bool) -> Response {
    let contents = |ui: &mut Ui| {
        let (id, rect) = ui.allocate_space(Vec2::splat(BUTTON));
        icons::button(ui, rect, id, figure, name)
    };
    ui.add_enabled_ui(is_enabled, contents).inner
}

fn main_menu(ui: &mut Ui) -> Option<Action> {
    let items = [
        ("New tab", "Ctrl+T", Action::NewTab),
        ("New window", "Ctrl+Shift+N", Action::NewWindow),
        ("Reopen closed tab", "Ctrl+Shift+T", Action::Reopen),
        ("History", "Ctrl+H", Action::Show(OwnPage::History)),
        ("Apps", "", Action::Show(OwnPage::Apps)),
        ("Tasks", "Shift+Esc", Action::Show(OwnPage::Tasks)),
        ("Settings", "", Action::Show(OwnPage::Settings)),
        ("About this app", "Ctrl+Shift+I", Action::Panel(0)),
        ("Zoom in", "Ctrl+Alt+Plus", Action::Zoom(ZoomStep::In)),
        ("Zoom out", "Ctrl+Alt+Minus", Action::Zoom(ZoomStep::Out)),
        ("Full screen", "F11", Action::FullScreen),
        ("Quit", "Ctrl+Q", Action::Quit),
    ];
    menu::items(ui, items)
}
