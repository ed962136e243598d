//! The event loop, which all of the windows share.

use crate::remote::{Call, Remote};
use crate::windows::Windows;
use crate::{Shell, appearance};
use anyhow::{Context, Result};
use std::rc::Rc;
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

    /// Returns when the user closes the last window. If it `waits_for_link`, there is no window until that comes.
    pub fn run(self, shell: Rc<dyn Shell>, waits_for_link: bool) -> Result<()> {
        let mut handler =
            Handler { shell, waits_for_link, remote: self.remote(), windows: None, outcome: Ok(()) };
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
    shell: Rc<dyn Shell>,
    waits_for_link: bool,
    remote: Remote,
    windows: Option<Windows>,
    outcome: Result<()>,
}

impl Handler {
    fn end_on_failure(&mut self, event_loop: &ActiveEventLoop, outcome: Result<()>) {
        if outcome.is_err() {
            self.outcome = outcome;
            event_loop.exit();
        }
    }
}

impl ApplicationHandler<Call> for Handler {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.windows.is_none() {
            let windows = self.windows.insert(Windows::new(event_loop, &self.remote, self.shell.clone()));
            let outcome = if self.waits_for_link { Ok(()) } else { windows.open_ordinary(event_loop) };
            self.end_on_failure(event_loop, outcome);
        }
    }

    fn user_event(&mut self, event_loop: &ActiveEventLoop, call: Call) {
        if let Some(windows) = &mut self.windows {
            let outcome = windows.handle_call(event_loop, call);
            self.end_on_failure(event_loop, outcome);
        }
    }

    fn window_event(&mut self, _: &ActiveEventLoop, id: WindowId, event: WindowEvent) {
        if let Some(windows) = &mut self.windows {
            windows.handle(id, &event);
        }
    }

    fn device_event(&mut self, _: &ActiveEventLoop, _: DeviceId, event: DeviceEvent) {
        if let Some(windows) = &mut self.windows
            && let DeviceEvent::MouseMotion { delta } = event
        {
            windows.handle_mouse_motion(delta);
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        let changes = self.remote.take_changes();
        let Some(windows) = &mut self.windows else { return event_loop.exit() };
        match windows.settle(event_loop, &changes) {
            Ok(_) if windows.are_over() => event_loop.exit(),
            Ok(next) => event_loop.set_control_flow(next.map_or(ControlFlow::Wait, ControlFlow::WaitUntil)),
            Err(error) => self.end_on_failure(event_loop, Err(error)),
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The clipboard must go before the display does.
        self.windows = None;
    }
}
