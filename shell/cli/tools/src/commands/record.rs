//! `pack --record-startup`: runs an app, and notes the pages that it uses before its first frame or its exit.

use crate::compiler::local_image;
use crate::console::{self, CommandInput};
use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use pico_cli::local::{Local, Run};
use pico_client::ending::Ending;
use pico_image::{Cpu, MAX_PART, PAGE, Role};
use pico_kernel::Limits;
use pico_names::Link;
use pico_packaging::{Image, Runtime, Site};
use pico_profile::config::Setup;
use pico_profile::memory_file;
use pico_services::session::{self, Stream};
use pico_shell_services::display::{FIRST_SIZE, Screen};
use pico_shell_services::host::LaunchConfig;
use pico_shell_services::observer::{Notice, Observer};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::sync::{Arc, Weak};
use std::time::Duration;

/// For an app that may never draw or exit, such as a server.
const TIME_LIMIT: Duration = Duration::from_secs(60);
/// A desktop app is sure to draw. Its very first start may run hundreds of plug-ins, which is slow under KVM.
const DESKTOP_TIME_LIMIT: Duration = Duration::from_secs(600);

struct Recorder {
    pages: Mutex<BTreeSet<(bool, u32)>>,
    local: Weak<Local>,
}

impl Observer for Recorder {
    fn write(&self, _: Stream, _: &[u8]) -> io::Result<()> {
        Ok(())
    }

    fn notify(&self, notice: Notice) {
        match notice {
            Notice::Touched { is_code, page } if u64::from(page) < MAX_PART / PAGE => {
                _ = self.pages.lock().insert((is_code, page))
            }
            // Nobody takes the frame, so the app goes no further meanwhile.
            Notice::Frame => _ = self.local.upgrade().inspect(|local| local.stop()),
            _ => {}
        }
    }
}

/// Gives each run the same standard input: what earlier runs read, then more.
struct Replay(Arc<Mutex<Vec<u8>>>, usize);

impl Read for Replay {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut count = (&self.0.lock()[self.1..]).read(out)?;
        if count == 0 {
            count = CommandInput.read(out)?;
            self.0.lock().extend_from_slice(&out[..count]);
        }
        self.1 += count;
        Ok(count)
    }
}

/// An empty file with no name. It is on the site's disk if it can be, so that a large app takes no memory.
fn file_to_lend(site: &Site) -> Result<File> {
    let file = site.scratch_file()?;
    // The kernel opens a lent file again, which some network file systems refuse once it has no name.
    match File::open(format!("/proc/self/fd/{}", file.as_raw_fd())) {
        Ok(_) => Ok(file),
        Err(error) => {
            log::info!("the app's files are kept in memory while it is recorded: {error}");
            Ok(memory_file(&[])?)
        }
    }
}

/// Records a set for each kind of code that this CPU can run. A Linux app has only one kind.
pub fn record(
    setup: &Setup,
    site: &Site,
    image: &mut Image,
    link: &Link,
    arguments: &[OsString],
) -> Result<()> {
    let mut files = file_to_lend(site)?;
    image.source.files.copy_to(&mut files)?;
    let session = Session { setup, link, arguments, files, input: Arc::default() };
    if image.runtime() == Runtime::Linux {
        let touched = session.run(image, None)?;
        let pages: Vec<u32> = touched.into_iter().map(|(_, page)| page).collect();
        return image.set_linux_startup(&pages);
    }
    for cpu in [Cpu::V3, Cpu::V2]
        .into_iter()
        .filter(|&cpu| cpu == Cpu::V2 || pico_client::isolation::cpu(setup.isolation) == Some(cpu))
    {
        let pages = session.run(image, Some(cpu))?;
        image
            .set_startup(cpu, &pages, &session.files, site.scratch_file()?)
            .context("can't keep the app's start-up pages")?;
    }
    Ok(())
}

/// What the runs of one app have in common.
struct Session<'a> {
    setup: &'a Setup,
    link: &'a Link,
    arguments: &'a [OsString],
    /// A copy of the files part.
    files: File,
    /// The standard input that has been read so far.
    input: Arc<Mutex<Vec<u8>>>,
}

impl Session<'_> {
    /// Runs the code for one CPU, if the app has code. Returns the pages that it used.
    fn run(&self, image: &Image, cpu: Option<Cpu>) -> Result<BTreeSet<(bool, u32)>> {
        let mut parts = Vec::new();
        if let Some(cpu) = cpu {
            parts.push((Role::Code(cpu), memory_file(image.code(cpu))?));
        }
        if !image.source.files.listing.is_empty() {
            parts.push((Role::Listing, memory_file(&image.source.files.listing)?));
        }
        if image.source.files.length() > 0 {
            parts.push((Role::Files, self.files.try_clone()?));
        }
        // A local image has no launch settings of its own, so the publisher's are given as the user's.
        let launch = &image.source.launch;
        let published = launch.arguments.iter().map(OsString::from);
        let mut config = LaunchConfig {
            arguments: published.chain(self.arguments.iter().cloned()).collect(),
            environment: launch.environment.iter().map(OsString::from).collect(),
            flags: session::Setup::RECORD | if cpu == Some(Cpu::V2) { session::Setup::OLDER_CPU } else { 0 },
            input: Some(Box::new(Replay(self.input.clone(), 0))),
            screen: Some(Arc::new(Screen::new(FIRST_SIZE))),
            ..LaunchConfig::default()
        };
        config.introduce(self.link);
        let local = Arc::new(Local::new(pico_client::isolation::resolve(self.setup.isolation)?)?);
        let recorder = Arc::new(Recorder { pages: Mutex::default(), local: Arc::downgrade(&local) });
        let time_limit = if image.source.has_desktop() { DESKTOP_TIME_LIMIT } else { TIME_LIMIT };
        let run = Run {
            name: self.link.app.to_string(),
            image: local_image(image.runtime(), parts)?,
            config,
            limits: Limits::default(),
            timeout: Some(time_limit),
        };
        match local.run(run, recorder.clone())? {
            Some(Ending::Crashed(cause) | Ending::Refused(cause)) => {
                bail!("can't record the app's start-up: {cause}")
            }
            Some(Ending::Exited(status @ 1..)) => {
                console::say("note", &format!("while it was recorded, the app exited with status {status}"))
            }
            None => {
                let seconds = time_limit.as_secs();
                let note = format!(
                    "the app neither drew nor exited in {seconds} seconds, so those are its start-up"
                );
                console::say("note", &note);
            }
            Some(_) => {}
        }
        Ok(std::mem::take(&mut recorder.pages.lock()))
    }
}
