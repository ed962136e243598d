//! An open window: it routes each event to the controls or to an app, and decides when to draw.

use crate::accessibility::AppTrees;
use crate::board::Board;
use crate::clipboard::Clipboard;
use crate::controls::{self, Controls};
use crate::grab::Grab;
use crate::input::Input;
use crate::panes::{self, Pane};
use crate::remote::Call;
use crate::surface::Surface;
use crate::tabs::{Action, Tabs, Trail};
use crate::{App, Command, Destination, Icon, Page, Theme, activation, keys};
use anyhow::Result;
use egui_winit::accesskit_winit::WindowEvent as Accessibility;
use pico_services::display::Size;
use pico_shell_services::handover::Activation;
use pico_shell_services::menu;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use winit::event::{KeyEvent, MouseButton, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoopProxy};
use winit::keyboard::{Key, NamedKey};
use winit::raw_window_handle::{HasWindowHandle, RawWindowHandle};
use winit::window::{Fullscreen, UserAttentionType, WindowId};

/// A window that nobody can see takes an app's frames this seldom.
const UNSEEN_FRAME: Duration = Duration::from_secs(1);
/// However often an app changes its title or its cursor, the controls follow no faster than this.
const VIEW_INTERVAL: Duration = Duration::from_millis(2);
/// An app that starts within this long is shown with no flash of a loading page, and has the cores to itself.
const START_GRACE: Duration = Duration::from_millis(60);

pub struct Session {
    egui: egui_winit::State,
    surface: Surface,
    pub tabs: Tabs,
    /// It is the window that was used last, so new apps are likely to start in it.
    pub is_latest: bool,
    clipboard: Rc<RefCell<Clipboard>>,
    app_trees: AppTrees,
    /// The letter of an item of the menu for text, until the app has the keyboard again.
    edit: Option<char>,
    controls: Controls,
    input: Input,
    /// While an app has the pointer locked.
    grab: Option<Grab>,
    panes: Vec<Pane>,
    /// The frame that was last clicked. With none, the keyboard is for the tab's own app.
    chosen: Option<Weak<dyn App>>,
    has_focus: bool,
    is_unseen: bool,
    system_is_dark: bool,
    title: String,
    /// The icon of the app whose own window this is.
    icon: Option<Icon>,
    opened_at: Instant,
    /// When the controls were last worked out, and when they must be next.
    thought_at: Instant,
    think_at: Option<Instant>,
    /// Whether an app has a frame waiting, and from when one may be taken.
    has_frame: bool,
    frame_at: Instant,
    refresh: Duration,
    /// While the tab's app has shown nothing: when its loading page is due.
    loading_at: Option<Instant>,
}

impl Session {
    pub fn open(
        event_loop: &ActiveEventLoop,
        proxy: EventLoopProxy<Call>,
        tabs: Tabs,
        clipboard: Rc<RefCell<Clipboard>>,
        system_is_dark: bool,
    ) -> Result<Self> {
        let link = tabs.sole_app().and_then(|name| name.parse().ok());
        let name = link.map_or("picodesk".into(), |link| menu::entry_name(&link));
        let surface = Surface::open(event_loop, tabs.shell.extent(tabs.sole_app()), &name)?;
        let (window, now) = (&*surface.window, Instant::now());
        let scale = Some(window.scale_factor() as f32);
        let mut egui =
            egui_winit::State::new(controls::context(), egui::ViewportId::ROOT, window, scale, None, None);
        egui.init_accesskit(event_loop, window, proxy);
        window.set_visible(true);
        let rate =
            event_loop.available_monitors().filter_map(|monitor| monitor.refresh_rate_millihertz()).max();
        Ok(Self {
            egui,
            surface,
            tabs,
            is_latest: true,
            clipboard,
            app_trees: AppTrees::default(),
            edit: None,
            controls: Controls::default(),
            input: Input::default(),
            grab: None,
            panes: Vec::new(),
            chosen: None,
            has_focus: false,
            is_unseen: false,
            system_is_dark,
            title: String::new(),
            icon: None,
            opened_at: now,
            thought_at: now,
            think_at: Some(now),
            has_frame: false,
            frame_at: now,
            // A little fast, so that an app which paces itself at the display's rate is never held back.
            refresh: Duration::from_secs(950) / rate.unwrap_or(0).max(60_000),
            loading_at: None,
        })
    }

    pub fn id(&self) -> WindowId {
        self.surface.window.id()
    }

    /// Whether this is the address of its `wl_surface`.
    pub fn has_surface(&self, address: usize) -> bool {
        let handle = self.surface.window.window_handle().map(|handle| handle.as_raw());
        matches!(handle, Ok(RawWindowHandle::Wayland(handle)) if handle.surface.addr().get() == address)
    }

    pub fn place(&mut self, app: Arc<dyn App>, destination: Destination) {
        self.tabs.place(app, destination);
        self.think();
    }

    pub fn adopt(&mut self, trail: Trail) {
        self.tabs.adopt(trail);
        self.think();
    }

    pub fn perform(&mut self, action: Action) {
        self.act(action);
        self.think();
    }

    /// Returns whether a tab here showed the app with this name.
    pub fn restart_all(&mut self, name: &str) -> bool {
        let had_tab = self.tabs.restart_all(name);
        self.think();
        had_tab
    }

    pub fn set_system_theme(&mut self, is_dark: bool) {
        self.system_is_dark = is_dark;
        self.think();
    }

    pub fn handle_screen_reader(&mut self, event: Accessibility) {
        match event {
            Accessibility::InitialTreeRequested => {
                self.egui.egui_ctx().enable_accesskit();
                self.tabs.shell.set_screen_reader(true);
            }
            Accessibility::AccessibilityDeactivated => {
                self.egui.egui_ctx().disable_accesskit();
                self.tabs.shell.set_screen_reader(false);
            }
            Accessibility::ActionRequested(request) => match self.app_trees.event_for(&request) {
                Some((app, event)) if self.tabs.question().is_none() => {
                    self.chosen = Some(Arc::downgrade(&app));
                    controls::release_keyboard(self.egui.egui_ctx());
                    self.think();
                    app.input(event);
                }
                Some(_) => {}
                None => self.egui.on_accesskit_action_request(request),
            },
        }
        self.think();
    }

    pub fn handle_mouse_motion(&mut self, delta: (f64, f64)) {
        if self.grab.as_mut().is_some_and(|grab| !grab.is_echo(delta)) {
            self.input.mouse_motion(delta);
        }
    }

    pub fn handle(&mut self, event: &WindowEvent) {
        let is_for_controls = match event {
            WindowEvent::KeyboardInput { is_synthetic: true, .. } => self.input.focused.is_none(),
            WindowEvent::KeyboardInput { event, .. } => self.key(event),
            WindowEvent::Ime(event) if self.input.focused.is_some() => {
                self.input.compose(event);
                self.think_at = Some(Instant::now());
                false
            }
            WindowEvent::CursorMoved { .. } | WindowEvent::CursorLeft { .. } if self.grab.is_some() => false,
            WindowEvent::CursorMoved { position, .. } => {
                self.input.pointer = Some((position.x as i32, position.y as i32));
                let has_crossed = self.hover();
                self.input.moved();
                has_crossed || self.input.hovered.is_none()
            }
            WindowEvent::MouseInput { state, button, .. } => self.button(*button, state.is_pressed()),
            WindowEvent::RedrawRequested if self.surface.awaits_frame_callback() => {
                if self.surface.is_ignored(Instant::now()) {
                    self.frame_at = Instant::now();
                }
                self.surface.note_frame_callback();
                false
            }
            WindowEvent::MouseWheel { delta, .. } => {
                self.input.wheel(*delta, self.surface.window.scale_factor());
                self.input.hovered.is_none()
            }
            other => {
                self.note(other);
                true
            }
        };
        if is_for_controls && self.egui.on_window_event(&self.surface.window, event).repaint {
            self.think_at = Some(Instant::now());
            // These may move the keyboard, which must be settled before the next key is routed.
            match event {
                WindowEvent::MouseInput { .. } | WindowEvent::Focused(_) => self.think(),
                WindowEvent::KeyboardInput {
                    event: KeyEvent { logical_key: Key::Named(key), .. }, ..
                } if *key != NamedKey::Space => self.think(),
                _ => {}
            }
        }
    }

    /// Does what is due. Returns when to call it again, if nothing happens before.
    pub fn settle(&mut self, view_changed: bool, pixels_changed: bool) -> Result<Option<Instant>> {
        let now = Instant::now();
        if view_changed {
            let soonest = self.thought_at + VIEW_INTERVAL;
            // Nothing is drawn before the loading page is due, so the steps of a launch needn't be laid out.
            let due = self.loading_at.map_or(soonest, |loading_at| loading_at.max(soonest));
            self.think_at = Some(self.think_at.map_or(due, |earlier| earlier.min(due)));
        }
        // A first frame is not kept waiting. It can be shown only once the view is known to have a canvas.
        let is_first_frame = pixels_changed && self.loading_at.is_some();
        if self.think_at.is_some_and(|due| due <= now || is_first_frame) {
            self.think();
        }
        self.has_frame |= pixels_changed;
        self.loading_at = self
            .panes
            .first()
            .filter(|pane| {
                matches!(
                    pane.view.page,
                    Page::Resolving | Page::Loading(..) | Page::Starting | Page::Asleep | Page::Blank
                )
            })
            .map(|_| self.loading_at.unwrap_or(now + START_GRACE));
        let held_until = self.loading_at.filter(|due| *due > now);
        if held_until.is_none() && (self.has_frame && self.frame_at <= now || self.surface.is_damaged()) {
            self.has_frame = false;
            if self.surface.paint(self.egui.egui_ctx(), &self.panes)? {
                // After a pause, two frames may come at once; after that, no more than the display shows.
                let is_unseen = self.is_unseen || self.surface.is_ignored(now);
                let interval = if is_unseen { UNSEEN_FRAME } else { self.refresh };
                self.frame_at = (self.frame_at + interval).clamp(now, now + interval);
            }
        }
        let tab_count = self.tabs.all.len();
        let sweep_at = self.tabs.sweep(now);
        let has_new_tab = self.tabs.all.len() != tab_count;
        self.think_at = [self.think_at, self.tabs.question_is_due(), has_new_tab.then_some(now)]
            .into_iter()
            .flatten()
            .chain(self.panes.iter().filter_map(|pane| pane.app.view_expires()))
            .min();
        Ok([self.think_at, held_until.or(self.has_frame.then_some(self.frame_at)), sweep_at]
            .into_iter()
            .flatten()
            .min())
    }

    /// A desktop lets a window take the keyboard only with proof that the user asked. Without any, it can only ask.
    pub fn raise(&self, tokens: &Activation) {
        let window = &self.surface.window;
        let was_presented = activation::present(tokens, window).unwrap_or_else(|error| {
            log::warn!("can't raise the window with its activation token: {error:#}");
            false
        });
        if !was_presented && !self.has_focus {
            self.take_keyboard();
            window.request_user_attention(Some(UserAttentionType::Informational));
        }
    }

    pub fn take_keyboard(&self) {
        self.surface.window.set_minimized(false);
        self.surface.window.focus_window();
    }

    fn note(&mut self, event: &WindowEvent) {
        match *event {
            WindowEvent::DroppedFile(ref path) => {
                if let Some(app) = self.tabs.app() {
                    app.command(Command::Drop(path.clone()));
                }
            }
            WindowEvent::ModifiersChanged(modifiers) => self.input.modifiers = modifiers.state(),
            WindowEvent::Focused(has_focus) => self.has_focus = has_focus,
            WindowEvent::Occluded(is_unseen) => (self.is_unseen, self.frame_at) = (is_unseen, Instant::now()),
            WindowEvent::CursorLeft { .. } if !self.input.is_dragging() => self.input.pointer = None,
            // The shell has not asked for this redraw, so the display has lost some of the window, or changed it.
            WindowEvent::RedrawRequested | WindowEvent::ScaleFactorChanged { .. } => self.surface.measure(),
            WindowEvent::Resized(_) => {
                self.surface.measure();
                let shell = &self.tabs.shell;
                let app = self.tabs.sole_app();
                shell.set_extent(app, shell.extent(app).after_resize(&self.surface.window));
            }
            _ => {}
        }
    }

    /// Returns whether it is for the controls.
    fn key(&mut self, event: &KeyEvent) -> bool {
        if let Some(app) = self.input.pointer_locked_by()
            && event.state.is_pressed()
            && keys::is_escape(event)
        {
            app.command(Command::RevokePointerLock);
            self.think();
            return false;
        }
        let in_terminal =
            self.panes.iter().any(|pane| self.input.has_keyboard(pane) && !pane.view.is_graphical);
        // In a game that has locked the pointer, Ctrl+W is more likely to mean fire and walk than to close the tab.
        let takes_shortcuts = self.grab.is_some()
            || self.panes.iter().any(|pane| self.input.has_keyboard(pane) && pane.view.takes_shortcuts);
        let is_taken = takes_shortcuts && !keys::is_reserved(event);
        if event.state.is_pressed()
            && !is_taken
            && let Some(action) = keys::shortcut(event, self.input.modifiers, in_terminal)
        {
            // A key that is held too long must not close a second tab, or undo what it has just toggled.
            let acts_once = matches!(
                action,
                Action::Close(_)
                    | Action::Reload(_)
                    | Action::NewWindow
                    | Action::Bookmark
                    | Action::FullScreen
            );
            self.think();
            if !(event.repeat && acts_once) {
                self.act(action);
            }
            self.think();
        } else if self.input.focused.is_some() {
            self.input.key(event, || self.clipboard.borrow_mut().read(Board::Clipboard));
            // egui would take a key whose release it missed for one that repeats.
            return !event.state.is_pressed()
                && !self.egui.egui_ctx().input(|input| input.keys_down.is_empty());
        } else if keys::is_paste(event, self.input.modifiers) {
            self.edit_field('v');
            self.think();
        } else if keys::is_linefeed(event) {
            let stroke = |pressed: bool| egui::Event::Key {
                key: egui::Key::Enter,
                physical_key: None,
                pressed,
                repeat: false,
                modifiers: egui::Modifiers::NONE,
            };
            self.think();
            self.egui.egui_input_mut().events.extend([true, false].map(stroke));
            self.think();
        } else if matches!(event.logical_key, Key::Named(_)) {
            self.think();
            return true;
        } else {
            // egui would type the letter of Alt+F.
            let modifiers = self.input.modifiers;
            return !(event.state.is_pressed() && (modifiers.alt_key() || modifiers.super_key()));
        }
        false
    }

    /// Returns whether it is for the controls.
    fn button(&mut self, button: MouseButton, is_down: bool) -> bool {
        match (button, self.input.hovered.clone()) {
            (MouseButton::Back, _) if is_down => self.act(Action::Back),
            (MouseButton::Forward, _) if is_down => self.act(Action::Forward),
            (_, None) => return true,
            (_, Some(pane)) if is_down => {
                self.chosen = Some(Arc::downgrade(&pane.app));
                if !self.input.has_keyboard(&pane) {
                    controls::release_keyboard(self.egui.egui_ctx());
                    self.think();
                }
                // Only an app that takes text has any use for the selection.
                let may_paste = pane.view.caret.is_some() && !self.tabs.shell.preferences().keeps_selection;
                if button == MouseButton::Middle && may_paste {
                    pane.app
                        .command(Command::PasteSelection(self.clipboard.borrow_mut().read(Board::Primary)));
                }
                self.input.button(button, true);
            }
            _ => self.input.button(button, false),
        }
        self.think_at = Some(Instant::now());
        false
    }

    /// Returns whether the pointer has crossed to or from an app.
    fn hover(&mut self) -> bool {
        let context = self.egui.egui_ctx();
        let is_free = !self.controls.has_popup(context) && !context.egui_is_using_pointer();
        let under = self
            .input
            .pointer
            .filter(|_| is_free)
            .and_then(|(x, y)| self.panes.iter().rfind(|pane| pane.rect.contains(x, y)));
        self.input.hover(&self.panes, under.filter(|pane| pane.has_canvas()))
    }

    fn act(&mut self, action: Action) {
        if !self.tabs.allows(&action) {
            return;
        }
        let is_for_field = self.controls.prepare_for(self.egui.egui_ctx(), &action, &self.panes);
        match action {
            Action::FullScreen => {
                let window = &self.surface.window;
                window.set_fullscreen(window.fullscreen().is_none().then_some(Fullscreen::Borderless(None)));
            }
            Action::Edit(letter) if is_for_field => self.edit_field(letter),
            Action::Edit(letter) => self.edit = Some(letter),
            _ => {}
        }
        self.tabs.apply(action);
    }

    /// Does what Ctrl with this letter does in one of the window's own text fields.
    fn edit_field(&mut self, letter: char) {
        let event = match letter {
            'x' => egui::Event::Cut,
            'c' => egui::Event::Copy,
            'v' => {
                egui::Event::Paste(self.clipboard.borrow_mut().read(Board::Clipboard).replace("\r\n", "\n"))
            }
            _ => egui::Event::Key {
                key: egui::Key::A,
                physical_key: None,
                pressed: true,
                repeat: false,
                modifiers: egui::Modifiers::COMMAND,
            },
        };
        self.egui.egui_input_mut().events.push(event);
    }

    /// Runs the controls until they have nothing more to do.
    fn think(&mut self) {
        self.tabs.continue_quitting(Instant::now());
        self.tabs.continue_closing();
        while let Some(action) = (!self.tabs.is_over()).then(|| self.run_controls()).flatten() {
            self.act(action);
        }
        self.tabs.remember();
        self.thought_at = Instant::now();
    }

    fn run_controls(&mut self) -> Option<Action> {
        let context = self.egui.egui_ctx().clone();
        self.arrange(&context);
        let input = self.take_input();
        let scene = controls::Scene { tabs: &self.tabs, panes: &self.panes, input: &self.input };
        let mut action = None;
        let mut output =
            context.run_ui(input, |ui| action = action.take().or(self.controls.show(ui, &scene)));
        self.surface.set_shapes(output.shapes, output.textures_delta, output.pixels_per_point);
        let again =
            output.viewport_output.get(&egui::ViewportId::ROOT).map(|viewport| viewport.repaint_delay);
        self.think_at = again.and_then(|delay| Instant::now().checked_add(delay));

        let chosen = self.chosen.as_ref().and_then(Weak::upgrade);
        let pane = self
            .panes
            .iter()
            .find(|pane| chosen.as_ref().is_some_and(|app| pane.is(app)) && !pane.rect.is_empty());
        let is_free = self.has_focus && !self.controls.wants_keyboard(&context);
        let pane = pane
            .or(self.panes.first())
            .filter(|pane| is_free && !matches!(pane.view.page, Page::Hung | Page::Ended { .. }));
        self.input.focus(pane);
        if let Some(letter) = self.edit.take() {
            self.input.press_with_control(letter, || self.clipboard.borrow_mut().read(Board::Clipboard));
        }
        let locker = pane.filter(|pane| pane.view.may_lock_pointer && pane.has_canvas()).cloned();
        let platform = &mut output.platform_output;
        platform.ime = pane.map_or(platform.ime, |pane| pane.caret(output.pixels_per_point));
        let has_lock_changed = self.lock_pointer_to(locker.as_ref());
        self.hover();
        platform.cursor_icon = match &self.input.hovered {
            _ if self.grab.is_some() => egui::CursorIcon::None,
            Some(pane) => pane.cursor(),
            None => platform.cursor_icon,
        };
        if has_lock_changed {
            // egui leaves the cursor alone while it takes the pointer to be outside the window.
            self.surface.window.set_cursor_visible(platform.cursor_icon != egui::CursorIcon::None);
            // The label says how to free the pointer.
            self.think_at = Some(Instant::now());
        }
        if let Some(update) = &mut platform.accesskit_update {
            self.app_trees.add_to(update, &self.panes, &self.input, output.pixels_per_point);
        }
        for command in platform.commands.drain(..) {
            if let egui::OutputCommand::CopyText(text) = command {
                self.clipboard.borrow_mut().write(Board::Clipboard, text);
            }
        }
        self.egui.handle_platform_output(&self.surface.window, output.platform_output);
        action
    }

    /// As `egui_winit` would, except that it doesn't ask for the window's size, which on X11 takes a round trip.
    fn take_input(&mut self) -> egui::RawInput {
        let window = &self.surface.window;
        let pixels = egui::vec2(self.surface.size.width as f32, self.surface.size.height as f32);
        let points = pixels / egui_winit::pixels_per_point(self.egui.egui_ctx(), window);
        let input = self.egui.egui_input_mut();
        input.time = Some(self.opened_at.elapsed().as_secs_f64());
        input.screen_rect = Some(egui::Rect::from_min_size(egui::Pos2::ZERO, points));
        let viewport = input.viewports.entry(egui::ViewportId::ROOT).or_default();
        viewport.native_pixels_per_point = Some(window.scale_factor() as f32);
        input.take()
    }

    /// Locks the pointer to this pane's app, or frees it. Returns whether that is a change.
    fn lock_pointer_to(&mut self, pane: Option<&Pane>) -> bool {
        if pane.map_or(self.grab.is_none(), |pane| self.input.has_locked_pointer(pane)) {
            return false;
        }
        let window = &self.surface.window;
        if let Some(grab) = self.grab.take() {
            grab.release(window);
            self.input.unlock_pointer();
        }
        if let Some(pane) = pane {
            match Grab::take(window, self.input.pointer) {
                Ok(grab) => {
                    self.grab = Some(grab);
                    self.input.lock_pointer(pane);
                }
                Err(error) => {
                    log::warn!("can't lock the pointer: {error}");
                    pane.app.command(Command::RevokePointerLock);
                }
            }
        }
        true
    }

    /// Brings the theme, the panes and the window's title up to date.
    fn arrange(&mut self, context: &egui::Context) {
        let (canvas, theme) =
            (self.surface.canvas(controls::height(&self.tabs)), self.tabs.shell.preferences().theme);
        let size = Size { width: canvas.width, height: canvas.height, ..self.surface.size };
        let is_dark = theme == Theme::Dark || theme == Theme::System && self.system_is_dark;
        if self.is_latest {
            self.tabs.shell.set_surroundings(size, is_dark);
        }
        if is_dark != (context.theme() == egui::Theme::Dark) {
            context.set_theme(egui::Theme::from_dark_mode(is_dark));
            self.surface.window.set_theme(Some(if is_dark {
                winit::window::Theme::Dark
            } else {
                winit::window::Theme::Light
            }));
        }
        self.panes = self.tabs.app().map_or_else(Vec::new, |app| {
            let zoom = self.tabs.shell.zoom(&app.view().name);
            app.resize(zoom.apply(size));
            panes::of(app, canvas, zoom.stretch())
        });
        self.surface.arrange(&self.panes);
        let title =
            self.panes.first().map_or("Picodesk".into(), |pane| format!("{} - Picodesk", pane.view.title));
        if title != self.title {
            self.surface.window.set_title(&title);
            self.title = title;
        }
        let icon = self.tabs.sole_app().and(self.panes.first()).and_then(|pane| pane.view.icon.clone());
        if icon != self.icon {
            self.surface.set_icon(icon.as_deref());
            self.icon = icon;
        }
    }
}
