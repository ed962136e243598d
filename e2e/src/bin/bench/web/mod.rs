//! Picodesk beside Chromium, each timed to the app's pixels on its X server.
//!
//! These groups run in namespaces of their own, so that Chromium can reach nothing else.

pub mod capsules;
mod chromium;
mod link;
mod stage;

use crate::Row;
use crate::timing::sample;
use pico_e2e::app;
use pico_e2e::process::{self, Run};
use pico_e2e::sandbox::HOST;
use serde_json::json;
use stage::{REST, SITES, Stage, Subject};
use std::fs;

const ROUNDS: usize = 11;
const BLANK: &str = "about:blank";

pub fn hot() -> Vec<Row> {
    let stage = Stage::new(false);
    let (_shell, mut chromium) = (stage.shell(None), stage.chromium(BLANK));
    stage.screens[0].focus_window();
    let mut compare = |case: &str, subject: Subject, target: f64| {
        let [ours, theirs] = sample(ROUNDS, |side| {
            if side == 0 {
                let mut open = stage.sandbox.picodesk(["open", &subject.link()]);
                let (time, mut command) = stage.time(0, &subject, || open.spawn().unwrap());
                assert!(command.wait().unwrap().success());
                stage.sandbox.picodesk(["close", &subject.link()]).run().succeeded();
                return time;
            }
            let (time, ()) = stage.time(1, &subject, || chromium.navigate(&stage.url(HOST, &subject)));
            chromium.navigate(BLANK);
            time
        });
        assert_eq!(stage.downloads(&subject), 1, "Chromium's cache was not warm");
        ours.row(&format!("Hot launch of {case}, from link to first frame")).against(
            "Chromium, running, cache warm",
            theirs.median(),
            Some(target),
        )
    };
    vec![compare("a tiny app", Subject::tiny(), 0.12), compare("notes", Subject::notes(), 0.2)]
}

pub fn start() -> Vec<Row> {
    let stage = Stage::new(false);
    let compare = |(case, subject): (&str, Subject)| {
        let [ours, theirs] = sample(ROUNDS, |side| {
            if side == 1 {
                return stage.time(1, &subject, || stage.chromium(&stage.url(HOST, &subject))).0;
            }
            let (time, shell) = stage.time(0, &subject, || stage.shell(Some(&subject.link())));
            drop(shell);
            stage.sandbox.settle();
            // Or the next would resume this tab.
            let _ = fs::remove_file(stage.sandbox.path("home/tabs.json"));
            time
        });
        ours.row(&format!("Starting the shell, to the first frame of {case}")).against(
            "starting Chromium on it",
            theirs.median(),
            Some(0.2),
        )
    };
    [("a tiny app", Subject::tiny()), ("notes", Subject::notes())].map(compare).into()
}

pub fn first_visit() -> Vec<Row> {
    let (stage, subject) = (Stage::new(true), Subject::notes());
    // Another publisher's app has left the runtime in the cache, and nothing else.
    let other = stage.sandbox.pack(
        app("c-starter"),
        &stage.url("origin.test", &subject).replace("page.html?notes", ""),
        &["--name", "other", "--host", SITES[0]],
    );
    stage.sandbox.picodesk(["cache", "fetch", &other.replace(HOST, SITES[0])]).run().succeeded();
    stage.sandbox.settle();
    fs::rename(stage.sandbox.path("home"), stage.sandbox.path("fresh")).unwrap();
    let [ours, theirs] = sample(ROUNDS, |side| {
        if side == 1 {
            let _ = fs::remove_dir_all(stage.sandbox.path("chromium"));
            let mut chromium = stage.chromium(BLANK);
            chromium.navigate(BLANK);
            std::thread::sleep(2 * REST);
            return stage.time(1, &subject, || chromium.navigate(&stage.url(HOST, &subject))).0;
        }
        stage.sandbox.forget();
        std::process::Command::new("cp")
            .args(["-a", "fresh", "home"])
            .current_dir(stage.sandbox.path(""))
            .run()
            .succeeded();
        let _shell = stage.shell(None);
        stage.screens[0].focus_window();
        let (time, _command) =
            stage.time(0, &subject, || stage.sandbox.picodesk(["open", &subject.link()]).start());
        stage.sandbox.forget();
        time
    });
    vec![ours.row("First visit to notes, over 50 Mbit/s with a 30 ms round trip").against(
        "Chromium, cache empty, Brotli",
        theirs.median(),
        Some(1.0),
    )]
}

pub fn memory() -> Vec<Row> {
    let (stage, subject) = (Stage::new(false), Subject::tiny());
    let (shell, mut chromium) = (stage.shell(None), stage.chromium(BLANK));
    stage.screens[0].focus_window();
    let mut totals = Vec::new();
    for (index, host) in SITES.into_iter().enumerate() {
        let (name, origin) =
            (format!("app{index}"), stage.url("origin.test", &subject).replace("page.html?c-starter", ""));
        stage.sandbox.pack(app(subject.name), &origin, &["--name", &name, "--host", host]);
        stage.screens[0].input(&["key", "ctrl+t"]);
        stage.time(0, &subject, || {
            stage.sandbox.picodesk(["open", &format!("{host}/{name}")]).run().succeeded()
        });
        let tab = chromium.call("Target.createTarget", json!({ "url": BLANK }));
        let session =
            chromium.call("Target.attachToTarget", json!({ "targetId": tab["targetId"], "flatten": true }));
        chromium.choose_tab(session["sessionId"].clone());
        stage.time(1, &subject, || chromium.navigate(&stage.url(host, &subject)));
        if index == 0 || index == SITES.len() - 1 {
            std::thread::sleep(15 * REST);
            let ours = [stage.sandbox.processes(), vec![shell.child.id().cast_signed()]].concat();
            let own_pages = stage.sandbox.containers().into_iter().map(wasm_memory).sum::<u64>();
            totals.push(
                [ours, chromium.processes()]
                    .map(|family| family.into_iter().map(process::proportional_size).sum::<u64>())
                    .into_iter()
                    .chain([own_pages])
                    .collect::<Vec<_>>(),
            );
        }
    }
    let [ours, theirs, own] =
        [0, 1, 2].map(|kind| (totals[1][kind] as f64 - totals[0][kind] as f64) / (SITES.len() - 1) as f64);
    vec![
        Row::new("Memory for each further idle app, as PSS", "KiB", ours).against(
            "a Chromium tab from another site",
            theirs,
            Some(0.1),
        ),
        Row::new("Of that, beyond the app's Wasm memory", "KiB", ours - own).against(
            "the allowance",
            2048.0,
            Some(1.0),
        ),
    ]
}

/// The resident KiB of the mappings that come just before a Wasm memory's guard, which is the last of 3 GiB or more.
fn wasm_memory(container: i32) -> u64 {
    let maps = fs::read_to_string(format!("/proc/{container}/smaps")).unwrap();
    let field = |name: &'static str| {
        maps.lines().filter_map(move |line| {
            line.strip_prefix(name)?.trim_end_matches("kB").trim().parse::<u64>().ok()
        })
    };
    let mappings: Vec<_> = field("Size:").zip(field("Pss:")).collect();
    let guard = mappings.iter().rposition(|(size, _)| *size >= 3 << 20).unwrap();
    mappings[..guard]
        .iter()
        .rev()
        .take_while(|(size, _)| *size < 32 << 10)
        .map(|(_, resident)| resident)
        .sum()
}
