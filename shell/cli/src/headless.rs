//! `open --headless`

use crate::arguments::Open;
use anyhow::{Context, Result};
use pico_client::ending::Ending;
use pico_profile::config::Setup;
use pico_services::session::{self, Stream};
use pico_shell_services::background::BackgroundApps;
use pico_shell_services::console::{CommandInput, Console};
use pico_shell_services::display::{Canvas, Screen};
use pico_shell_services::files;
use pico_shell_services::files::grants::{self, Grant};
use pico_shell_services::host::LaunchConfig;
use pico_shell_services::observer::{Notice, Observer};
use pico_shell_services::visit::Resume;
use pico_shell_services::visit::Visit;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

/// Frames are taken no faster than a display would.
const FRAME: Duration = Duration::from_millis(16);
/// An app is idle once it has waited for input this long, drawing nothing.
const QUIET: Duration = Duration::from_millis(100);
/// An app that never goes idle has its picture taken this long after its first frame.
const RESTLESS: Duration = Duration::from_secs(5);

struct Headless {
    console: Console,
    frames: SyncSender<()>,
}

impl Observer for Headless {
    fn write(&self, stream: Stream, bytes: &[u8]) -> std::io::Result<()> {
        self.console.write(stream, bytes)
    }

    fn notify(&self, notice: Notice) {
        if matches!(notice, Notice::Frame) {
            // If the channel is full, the other thread will take this frame anyway.
            let _ = self.frames.try_send(());
        }
        self.console.notify(notice);
    }
}

pub fn open(setup: &Setup, open: &Open, granted: &[Grant]) -> Result<u8> {
    // Arguments and grants ask for something new, and so not for the state that a capsule has brought.
    let takes_loaded = open.arguments.is_empty() && granted.is_empty();
    let visit = Visit::resuming(Resume { tab: None, takes_loaded, has_grants: !granted.is_empty() });
    let screen = Arc::new(Screen::new(open.size));
    let (frames, presented) = mpsc::sync_channel(1);
    let observer = Headless { console: Console::new()?, frames };
    let wants_picture = open.screenshot.is_some();
    let config = || LaunchConfig {
        arguments: open.arguments.iter().cloned().chain(grants::argument(granted)).collect(),
        folders: Some(files::fixed(grants::open(setup, granted))),
        flags: Console::flags() | if wants_picture { session::Setup::CANVAS_TERMINAL } else { 0 },
        input: Some(Box::new(CommandInput)),
        screen: Some(screen.clone()),
        desktop_requests: Some(BackgroundApps::requests(setup)),
        ..LaunchConfig::default()
    };
    let ending = std::thread::scope(|scope| {
        let screen = &screen;
        let visit = &visit;
        scope.spawn(move || {
            if take_frames(screen, &presented, wants_picture) == Stop::PictureIsReady {
                // An app that came from a capsule is suspended again, so that looking at it loses nothing.
                visit.suspend(true);
            }
        });
        let ending = visit.run(setup, &open.link, &config, &observer);
        // This ends the other thread.
        drop(observer);
        ending
    });
    match (&open.screenshot, &ending) {
        (Some(path), Ending::Closed | Ending::Exited(0)) => {
            let canvas = screen
                .shown()
                .context("the app ended without drawing anything, so there is no screenshot")?;
            save(path, &canvas).map(|()| 0)
        }
        _ => Ok(ending.report()),
    }
}

#[derive(PartialEq, Eq)]
enum Stop {
    AppHasEnded,
    PictureIsReady,
}

/// Stands in for a display.
fn take_frames(screen: &Screen, presented: &Receiver<()>, wants_picture: bool) -> Stop {
    if presented.recv().is_err() {
        return Stop::AppHasEnded;
    }
    let first = Instant::now();
    loop {
        let taken = Instant::now();
        screen.take_damage();
        screen.release();
        match presented.recv_timeout(if wants_picture { QUIET } else { Duration::MAX }) {
            Err(RecvTimeoutError::Disconnected) => return Stop::AppHasEnded,
            Err(RecvTimeoutError::Timeout) if screen.is_idle() => return Stop::PictureIsReady,
            _ if wants_picture && first.elapsed() > RESTLESS => return Stop::PictureIsReady,
            _ => std::thread::sleep(FRAME.saturating_sub(taken.elapsed())),
        }
    }
}

fn save(path: &Path, canvas: &Canvas) -> Result<()> {
    let size = canvas.size;
    let mut pixels = vec![0; Canvas::length(size) / 4];
    canvas.copy(size.bounds(), &mut pixels, size.width as usize);
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size.width, size.height);
    encoder.set_color(png::ColorType::Rgb);
    let bytes: Vec<u8> =
        pixels.iter().flat_map(|pixel| [16, 8, 0].map(|shift| (pixel >> shift) as u8)).collect();
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&bytes).and_then(|()| writer.finish())?;
    std::fs::write(path, file).with_context(|| format!("can't write {}", path.display()))
}
