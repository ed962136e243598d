//! From a link to a painted window, beside the installed program.

use super::apps::{self, App};
use super::median_of;
use super::session::{Probes, Session};
use crate::Row;
use pico_e2e::process::{Run, Running};
use pico_e2e::sandbox::isolation;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

const ROUNDS: usize = 3;
/// For the last window to go, and for work that follows a first frame.
const REST: Duration = Duration::from_millis(400);

/// Medians, in milliseconds.
struct Times {
    installed: f64,
    repeat: f64,
    without_snapshot: f64,
}

/// One way to start one app.
struct Side<'a> {
    session: &'a Session,
    app: App,
    /// With none, the installed program is started.
    link: Option<&'a str>,
    file: Option<&'a Path>,
}

pub fn repeat() -> Vec<Row> {
    rows("", apps::chosen(), false)
}

pub fn with_file() -> Vec<Row> {
    rows(" with a file", apps::chosen().into_iter().filter(|app| app.document.is_some()).collect(), true)
}

fn rows(manner: &str, apps: Vec<App>, has_file: bool) -> Vec<Row> {
    let mut repeats = Vec::new();
    let mut fresh = Vec::new();
    for app in apps {
        let times = measure(app, has_file);
        let row = |case: &str, time: f64| {
            let case = format!("{case} of {}{manner}", app.name());
            Row::new(&case, "ms", time).against("the installed program", times.installed, None)
        };
        repeats.push(row("A repeat launch", times.repeat));
        fresh.push(row("A launch with no snapshot", times.without_snapshot));
        eprintln!("{} is measured.", app.name());
    }
    let fresh_target = (isolation() == "process").then_some(1.5);
    repeats.push(median_of(&format!("A repeat launch{manner}"), &repeats, Some(0.5)));
    fresh.push(median_of(&format!("A launch{manner} with no snapshot"), &fresh, fresh_target));
    repeats.into_iter().chain(fresh).collect()
}

fn measure(app: App, has_file: bool) -> Times {
    let session = Session::start();
    let link = app.publish(&session.sandbox).link;
    session.sandbox.picodesk(["apps", "update", &link]).run().succeeded();
    let file = app.document.filter(|_| has_file).map(|document| document.write(&session.sandbox));
    let [installed, linked] =
        [None, Some(&*link)].map(|link| Side { session: &session, app, link, file: file.as_deref() });
    let installed_probes = installed.learn();
    let linked_probes = linked.learn();

    let mut samples = [(); 3].map(|()| Vec::new());
    for _ in 0..ROUNDS {
        samples[0].push(installed.time(&installed_probes));
        // An app may never give one.
        let _ = std::fs::remove_dir_all(session.sandbox.path("home/snapshots"));
        samples[1].push(linked.time(&linked_probes));
        samples[2].push(linked.time(&linked_probes));
    }
    let [installed, without_snapshot, repeat] = samples.map(|mut times| {
        times.sort();
        times[ROUNDS / 2].as_secs_f64() * 1e3
    });
    Times { installed, repeat, without_snapshot }
}

impl Side<'_> {
    /// Starts the app twice, so that it has its settings, and finds how its window looks.
    fn learn(&self) -> Probes {
        let mut blank = self.session.screen.picture();
        let pictures = [(); 2].map(|()| {
            let mut command = self.command();
            blank = self.session.screen.picture();
            let running = command.start();
            let picture = self.session.still_picture(&blank);
            self.end(running);
            picture
        });
        let side = if self.link.is_some() { "link" } else { "installed" };
        pictures[1].keep(&format!("bench-{}-{side}", self.app.name()));
        Probes::of(&pictures, &blank)
    }

    fn time(&self, probes: &Probes) -> Duration {
        let (time, running) = self.session.time(&mut self.command(), probes);
        std::thread::sleep(REST);
        self.end(running);
        time
    }

    fn command(&self) -> Command {
        let command = match self.link {
            Some(link) => self.session.linked(link, self.file),
            None => {
                let mut command = self.session.installed(self.app);
                command.args(self.file);
                command
            }
        };
        std::thread::sleep(REST);
        command
    }

    fn end(&self, running: Running) {
        drop(running);
        if self.link.is_some() {
            self.session.quit();
        }
    }
}
