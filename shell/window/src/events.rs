//! The window's event loop.

use crate::input::Input;
use crate::surface::Surface;
use crate::tabs::{Tab, Tabs};
use crate::{App, Shell};
use anyhow::{Context, Result};
use pico_services::display::Event;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;
use winit::application::ApplicationHandler;
use winit::event::{StartCause, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop, EventLoopProxy};
use winit::window::WindowId;

enum Call {
    Redraw(RedrawAsked),
    Adopt(Box<dyn App>),
    Lodge(Box<dyn App>),
    Reveal(String),
}

/// A connection to the display, with no window yet.
pub struct Desktop(EventLoop<Call>, RedrawAsked);

/// Set while a call to redraw is queued, so that a busy app can't queue them without end.
type RedrawAsked = Arc<AtomicBool>;

/// Reaches the window from other threads. Once that has closed, calls do nothing.
#[derive(Clone)]
pub struct Remote(EventLoopProxy<Call>, RedrawAsked);

impl Remote {
    pub fn redraw(&self) {
        if !self.1.swap(true, Ordering::SeqCst) {
            let _ = self.0.send_event(Call::Redraw(self.1.clone()));
        }
    }

    pub fn adopt(&self, app: Box<dyn App>) {
        let _ = self.0.send_event(Call::Adopt(app));
    }

    /// Gives an app a tab, and leaves the user where they are.
    pub fn lodge(&self, app: Box<dyn App>) {
        let _ = self.0.send_event(Call::Lodge(app));
    }

    /// Brings forward the window, and the tab that shows this link.
    pub fn reveal(&self, link: String) {
        let _ = self.0.send_event(Call::Reveal(link));
    }
}

impl Desktop {
    pub fn connect() -> Result<Self> {
        Ok(Self(
            EventLoop::with_user_event().build().context("can't reach the display")?,
            RedrawAsked::default(),
        ))
    }

    pub fn remote(&self) -> Remote {
        Remote(self.0.create_proxy(), self.1.clone())
    }

    /// Returns when the user closes the window.
    pub fn run(self, shell: Box<dyn Shell>) -> Result<()> {
        let mut handler =
            Handler { tabs: Tabs::new(shell), input: Input::default(), surface: None, outcome: Ok(()) };
        self.0.run_app(&mut handler)?;
        handler.outcome
    }
}

struct Handler {
    tabs: Tabs,
    input: Input,
    surface: Option<Surface>,
    outcome: Result<()>,
}

impl Handler {
    fn handle(&mut self, event_loop: &ActiveEventLoop, event: &WindowEvent) -> Result<()> {
        let Some(surface) = &mut self.surface else { return Ok(()) };
        if let Some(action) = self.input.shortcut(event, self.tabs.current) {
            self.tabs.apply(action);
            surface.window.request_redraw();
            return Ok(());
        }
        let is_editing =
            self.tabs.focus_address.unwrap_or_else(|| surface.egui.egui_ctx().text_edit_focused());
        let app_has_keyboard = self.tabs.app().is_some() && !is_editing;
        let was_on_canvas = self.input.is_on_canvas();
        for event in self.input.translate(event, surface.top(), app_has_keyboard) {
            self.tabs.focus_address =
                self.tabs.focus_address.or((event.kind == Event::POINTER_DOWN).then_some(false));
            self.tabs.send(event);
        }
        match event {
            WindowEvent::CloseRequested => event_loop.exit(),
            WindowEvent::RedrawRequested => {
                self.tabs.app().inspect(|app| app.resize(surface.canvas_size()));
                let (action, again) = surface.draw(&mut self.tabs)?;
                let deadline = again.and_then(|delay| Instant::now().checked_add(delay));
                event_loop.set_control_flow(deadline.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
                if let Some(action) = action {
                    self.tabs.apply(action);
                    surface.window.request_redraw();
                }
            }
            // Tab and Enter belong to the app then, and must not work the shell's controls.
            WindowEvent::KeyboardInput { .. } if app_has_keyboard => {}
            // Programs that type for the user end a line with X11's Linefeed key, which egui doesn't know.
            WindowEvent::KeyboardInput { event, .. } if event.text.as_deref() == Some("\n") => {
                let (key, modifiers) = (egui::Key::Enter, egui::Modifiers::NONE);
                let stroke = |pressed: bool| egui::Event::Key {
                    key,
                    physical_key: None,
                    pressed,
                    repeat: false,
                    modifiers,
                };
                surface.egui.egui_input_mut().events.extend([true, false].map(stroke));
                surface.window.request_redraw();
            }
            _ => {
                let wants_redraw = surface.egui.on_window_event(&surface.window, event).repaint;
                let over_canvas = was_on_canvas
                    && self.input.is_on_canvas()
                    && self.tabs.app().is_some_and(|app| app.view().page == crate::Page::Canvas);
                if wants_redraw && !(over_canvas && matches!(event, WindowEvent::CursorMoved { .. })) {
                    surface.window.request_redraw();
                }
            }
        }
        Ok(())
    }

    fn redraw(&self) {
        self.surface.as_ref().inspect(|surface| surface.window.request_redraw());
    }
}

impl ApplicationHandler<Call> for Handler {
    fn new_events(&mut self, event_loop: &ActiveEventLoop, cause: StartCause) {
        if matches!(cause, StartCause::ResumeTimeReached { .. }) {
            event_loop.set_control_flow(ControlFlow::Wait);
            self.redraw();
        }
    }

    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        self.outcome = Surface::open(event_loop)
            .map(|surface| self.surface = Some(surface))
            .context("can't open a window");
    }

    fn user_event(&mut self, _: &ActiveEventLoop, call: Call) {
        let raise = !matches!(call, Call::Redraw(_) | Call::Lodge(_));
        match call {
            Call::Redraw(asked) => asked.store(false, Ordering::SeqCst),
            Call::Adopt(app) => self.tabs.adopt(app),
            Call::Lodge(app) => self.tabs.all.push(Tab { address: app.view().link, app: Some(app) }),
            Call::Reveal(link) => self.tabs.reveal(&link),
        }
        self.surface.as_ref().filter(|_| raise).inspect(|surface| surface.window.focus_window());
        self.redraw();
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        if let Err(error) = self.handle(event_loop, &event) {
            self.outcome = Err(error);
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if self.outcome.is_err() || self.tabs.all.is_empty() {
            event_loop.exit();
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The clipboard must go before the display does.
        self.surface = None;
    }
}
