//! The window's event loop.

use crate::remote::{Call, Remote};
use crate::session::Session;
use crate::{Shell, appearance};
use anyhow::{Context, Result};
use winit::application::ApplicationHandler;
use winit::event::{DeviceEvent, DeviceId, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::WindowId;

/// A connection to the display, with no window yet.
pub struct Desktop {
    event_loop: EventLoop<Call>,
    remote: Remote,
}

impl Desktop {
    pub fn connect() -> Result<Self> {
        let event_loop = EventLoop::with_user_event().build().context("can't reach the display")?;
        let remote = Remote::new(event_loop.create_proxy());
        Ok(Self { event_loop, remote })
    }

    pub fn remote(&self) -> Remote {
        self.remote.clone()
    }

    /// Returns when the user closes the window.
    pub fn run(self, shell: Box<dyn Shell>) -> Result<()> {
        let mut handler =
            Handler { shell: Some(shell), remote: self.remote(), session: None, outcome: Ok(()) };
        std::thread::spawn(move || {
            if let Err(error) = appearance::watch(&self.remote) {
                log::debug!("the desktop's theme can't be followed: {error}");
            }
        });
        self.event_loop.run_app(&mut handler)?;
        handler.outcome
    }
}

struct Handler {
    /// Until the window opens.
    shell: Option<Box<dyn Shell>>,
    remote: Remote,
    session: Option<Session>,
    outcome: Result<()>,
}

impl ApplicationHandler<Call> for Handler {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if let Some(shell) = self.shell.take() {
            let session = Session::open(event_loop, self.remote.proxy(), shell);
            self.outcome = session.map(|session| self.session = Some(session)).context("can't open a window");
        }
    }

    fn user_event(&mut self, _: &ActiveEventLoop, call: Call) {
        if let Some(session) = &mut self.session {
            session.handle_call(call);
        }
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        if let Some(session) = &mut self.session {
            session.handle(&event);
        }
    }

    fn device_event(&mut self, _: &ActiveEventLoop, _: DeviceId, event: DeviceEvent) {
        if let Some(session) = &mut self.session
            && let DeviceEvent::MouseMotion { delta } = event
        {
            session.handle_mouse_motion(delta);
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        let changes = self.remote.take_changes();
        let Some(session) = &mut self.session else { return event_loop.exit() };
        match session.settle(changes.view, changes.pixels) {
            Ok(_) if session.is_over() => event_loop.exit(),
            Ok(next) => event_loop.set_control_flow(next.map_or(ControlFlow::Wait, ControlFlow::WaitUntil)),
            Err(error) => {
                self.outcome = Err(error);
                event_loop.exit();
            }
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The clipboard must go before the display does.
        self.session = None;
    }
}
