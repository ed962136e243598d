//! The shell's own controls: tabs, toolbar and label above the canvas, and the pages and popups that lie over it.

mod address;
mod apps_page;
mod edit_menu;
mod fonts;
mod icons;
mod label;
mod lists;
mod menu;
mod offers;
mod own_pages;
mod pages;
mod panel;
mod printing;
mod question;
mod settings_page;
mod strip;
mod style;
mod tasks_page;
mod toolbar;

pub use style::context;

use crate::extent::{CONTROLS_HEIGHT, LABEL_HEIGHT};
use crate::input::Input;
use crate::panes::Pane;
use crate::tabs::{Action, Stop, Tabs};
use address::Address;
use edit_menu::EditMenu;
use egui::{Align, Context, Layout, Rect, Ui, UiBuilder};
use own_pages::OwnPages;
use panel::Panel;
use std::sync::Arc;
use style::Palette;

const STRIP: f32 = 34.0;
const LABEL: f32 = 26.0;

/// What there is to show.
pub struct Scene<'a> {
    pub tabs: &'a Tabs,
    pub panes: &'a [Pane],
    pub input: &'a Input,
}

#[derive(Default)]
pub struct Controls {
    address: Address,
    panel: Option<Panel>,
    pages: OwnPages,
    edit_menu: EditMenu,
    /// A question lies over everything else.
    is_asking: bool,
    /// The tab of the last pass, and the address of its app.
    shown: (u64, usize),
}

/// In points, of all that is above the canvas.
pub fn height(tabs: &Tabs) -> f32 {
    (if tabs.sole_app().is_some() { LABEL_HEIGHT } else { CONTROLS_HEIGHT }) as f32
}

impl Controls {
    pub fn show(&mut self, ui: &mut Ui, scene: &Scene<'_>) -> Option<Action> {
        let (whole, palette, tab) = (ui.max_rect(), Palette::of(ui), scene.tabs.tab()?);
        let shown = (tab.id, scene.tabs.app().map_or(0, |app| Arc::as_ptr(app).addr()));
        if std::mem::replace(&mut self.shown, shown) != shown {
            (self.panel, self.pages, self.edit_menu) = Default::default();
            release_keyboard(ui.ctx());
            self.address.reset(matches!(tab.trail.here(), Stop::Start));
        }
        self.edit_menu.before_fields(ui);
        let bottom = height(scene.tabs);
        let has_tabs = scene.tabs.sole_app().is_none();
        let row = |top: f32, bottom: f32| Rect::from_x_y_ranges(whole.x_range(), top..=bottom);

        // Pages go first, so that the controls are drawn over any that strays.
        let mut action = None;
        if scene.panes.is_empty() {
            let page = if let Stop::Page(page) = tab.trail.here() { Some(*page) } else { None };
            action = pages::within(ui, row(bottom, whole.max.y), |ui| {
                self.pages.show(ui, &*scene.tabs.shell, page)
            });
        }
        for pane in scene.panes.iter().filter(|pane| !pane.has_canvas() && !pane.rect.is_empty()) {
            action =
                pages::within(ui, pane.area(ui.pixels_per_point()), |ui| pages::show(ui, pane)).or(action);
        }
        fill(ui, row(0.0, bottom - 1.0), palette.bar);
        fill(ui, row(bottom - 1.0, bottom), palette.rule);
        if has_tabs {
            fill(ui, row(0.0, STRIP), palette.strip);
        }
        let mut part = |area: Rect| {
            let builder = UiBuilder::new()
                .id(egui::Id::new(area.min.y.to_bits()))
                .max_rect(area.shrink2(egui::vec2(6.0, 0.0)));
            ui.new_child(builder.layout(Layout::left_to_right(Align::Center)))
        };
        if has_tabs {
            action = strip::show(&part(row(0.0, STRIP)), scene.tabs).or(action);
            action =
                toolbar::show(&mut part(row(STRIP, bottom - LABEL)), scene, &mut self.address).or(action);
        }
        let asked = label::show(&part(row(bottom - LABEL, bottom - 3.0)), scene);
        if let Some(panel) = &mut self.panel {
            let (stays, chosen) = panel.show(ui, scene.panes, bottom, asked.is_some());
            self.panel.take_if(|_| !stays);
            action = chosen.or(action);
        }
        show_preedit(ui, scene);
        action = self.edit_menu.show(ui, scene).or(action);
        let question = scene.tabs.question();
        self.is_asking = question.is_some();
        if let Some(question) = question {
            action = question::show(ui, question);
        }
        let printer = scene.panes.iter().find(|pane| pane.view.print_job.is_some());
        if let Some(pane) = printer.filter(|_| !self.is_asking) {
            printing::show(ui, pane);
            self.is_asking = true;
        }
        asked.map(Action::Panel).or(action)
    }

    /// Returns true for an item of the menu for text, if that is about one of the window's own fields.
    pub fn prepare_for(&mut self, context: &Context, action: &Action, panes: &[Pane]) -> bool {
        if matches!(action, Action::Edit(_)) {
            return self.edit_menu.close(context);
        }
        self.pages = OwnPages::default();
        let open = self.panel.take();
        match action {
            Action::EditAddress => self.address.reset(true),
            Action::Panel(index) => {
                let pane = panes.get(*index).filter(|pane| {
                    !pane.view.facts.is_empty() && open.is_none_or(|open| !open.is_about(pane))
                });
                self.panel = pane.map(Panel::open);
                release_keyboard(context);
            }
            Action::Copy(text) => context.copy_text(text.clone()),
            Action::Open(..) | Action::Answer(_) => release_keyboard(context),
            // The app may have a question, which the user will want to answer by keys.
            Action::Close(_) if panes.iter().any(|pane| pane.view.asks_before_closing) => {
                release_keyboard(context)
            }
            _ => {}
        }
        false
    }

    pub fn has_popup(&self, context: &Context) -> bool {
        self.is_asking
            || self.panel.is_some()
            || self.edit_menu.is_open()
            || self.address.has_suggestions()
            || egui::Popup::is_any_open(context)
    }

    pub fn wants_keyboard(&self, context: &Context) -> bool {
        self.has_popup(context) || context.memory(|memory| memory.focused().is_some())
    }
}

pub fn release_keyboard(context: &Context) {
    context.memory_mut(|memory| memory.stop_text_input());
}

/// With hard edges, so that it neither blurs into an app's pixels nor lets them show through.
fn fill(ui: &Ui, rect: Rect, colour: egui::Color32) {
    let mut mesh = egui::Mesh::default();
    mesh.add_colored_rect(egui::emath::GuiRounding::round_to_pixels(rect, ui.pixels_per_point()), colour);
    ui.painter().add(mesh);
}

/// The shell shows what is being composed, so that every app has input methods without knowing of them.
fn show_preedit(ui: &Ui, scene: &Scene<'_>) -> Option<()> {
    let pane = scene.panes.iter().find(|pane| scene.input.has_keyboard(pane))?;
    let caret = pane.caret(ui.pixels_per_point()).filter(|_| !scene.input.preedit.is_empty())?.rect;
    let (painter, ink) = (ui.painter_at(pane.area(ui.pixels_per_point())), ui.visuals().strong_text_color());
    let font = egui::FontId::proportional((caret.height().clamp(12.0, 48.0) * 0.9).round());
    let galley = painter.layout_no_wrap(scene.input.preedit.clone(), font, ink);
    let rect = Rect::from_min_size(caret.min, galley.size());
    painter.rect_filled(rect.expand(1.0), 0, ui.visuals().extreme_bg_color);
    painter.galley(rect.min, galley, ink);
    painter.hline(rect.x_range(), rect.max.y, (2.0, Palette::of(ui).accent));
    Some(())
}
