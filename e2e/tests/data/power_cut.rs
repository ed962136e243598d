//! Records every write and flush of the real processes, and replays a power cut after each.

use crate::Site;
use pico_e2e::process::Run;
use std::collections::BTreeMap;
use std::process::Command;

const CALLS: &str = "trace=pwrite64,ftruncate,fallocate,fsync,fdatasync,write";

#[derive(Clone)]
enum Change {
    Write(usize, Vec<u8>),
    Resize(usize),
    Punch(usize, usize),
}

/// A file as the disk has it, and the changes that only memory has.
#[derive(Clone, Default)]
struct Disk(Vec<u8>, Vec<Change>);

impl Disk {
    fn after(&self, mut survives: impl FnMut() -> bool) -> Vec<u8> {
        let mut bytes = self.0.clone();
        for change in self.1.iter().filter(|_| survives()) {
            match *change {
                Change::Write(offset, ref new) => {
                    bytes.resize(bytes.len().max(offset + new.len()), 0);
                    bytes[offset..][..new.len()].copy_from_slice(new);
                }
                Change::Resize(length) => bytes.resize(length, 0),
                Change::Punch(offset, length) => {
                    bytes.iter_mut().skip(offset).take(length).for_each(|byte| *byte = 0)
                }
            }
        }
        bytes
    }
}

fn unescape(text: &str) -> Vec<u8> {
    text.split("\\x").skip(1).map(|digits| u8::from_str_radix(&digits[..2], 16).unwrap()).collect()
}

/// Each call that succeeded, in the order in which they ended: its name, its file, and its other arguments.
fn calls(trace: &str) -> Vec<(String, String, Vec<String>)> {
    let mut begun = BTreeMap::new();
    let mut parse = |line: &str| {
        let (process, text) = line.split_once(' ')?;
        let text = match text.trim_start().split_once(" resumed>") {
            Some((_, rest)) => begun.remove(process).map(|start: String| start + rest)?,
            None => text.trim_start().into(),
        };
        if let Some(start) = text.strip_suffix(" <unfinished ...>") {
            begun.insert(process.to_owned(), start.into());
            return None;
        }
        let (call, _) = text.rsplit_once(" = ").filter(|(_, result)| !result.starts_with(['-', '?']))?;
        let (name, arguments) = call.trim_end().strip_suffix(')')?.split_once('(')?;
        let mut arguments = arguments.split(", ").map(String::from);
        Some((
            name.into(),
            String::from_utf8_lossy(&unescape(&arguments.next()?)).into(),
            arguments.collect(),
        ))
    };
    trace.lines().filter_map(&mut parse).collect()
}

#[test]
fn a_power_cut_after_any_write_or_flush_loses_nothing_that_was_synced_and_raises_no_alarm() {
    let site = Site::new();
    let mut synced: u64 = site.probe("ledger /data 2").text().lines().nth(2).unwrap().parse().unwrap();
    site.settle();
    let files = site.shell("cd home; ls anchors/* storage/blocks storage/index* storage/journal");
    let mut disks: BTreeMap<_, _> =
        files.lines().map(|name| (name, Disk(site.read(&format!("home/{name}")), Vec::new()))).collect();
    let (app, mut traced) = (site.open(&site.link, &["ledger", "/data", "9"]), Command::new("strace"));
    traced
        .args(["-fqq", "-y", "-xx", "-s", "2000000", "-e", CALLS, "-o", "trace"])
        .arg(app.get_program())
        .args(app.get_args());
    traced.current_dir(site.path("")).env("PICODESK_HOME", site.path("home")).run().succeeded();
    site.settle();

    let (mut random, mut cuts, mut last_file) = (fastrand::Rng::with_seed(3), 0, String::new());
    for (name, file, arguments) in calls(&String::from_utf8(site.read("trace")).unwrap()) {
        let number = |index: usize| arguments[index].parse::<usize>().unwrap();
        let Some((_, disk)) = disks.iter_mut().find(|(name, _)| file.ends_with(**name)) else {
            // The command prints each count once the app has been told that it is synced.
            let printed = (name == "write" && file.starts_with("pipe")).then(|| unescape(&arguments[0]));
            synced =
                printed.and_then(|text| String::from_utf8(text).ok()?.trim().parse().ok()).unwrap_or(synced);
            continue;
        };
        match name.as_str() {
            "pwrite64" => disk.1.push(Change::Write(number(2), unescape(&arguments[0]))),
            "ftruncate" => disk.1.push(Change::Resize(number(0))),
            "fallocate" => disk.1.push(Change::Punch(number(1), number(2))),
            "fsync" | "fdatasync" => *disk = Disk(disk.after(|| true), Vec::new()),
            _ => panic!("{name} on {file}"),
        }
        // The log takes dozens of writes in a row. The cuts that keep some at random stand for those between.
        if std::mem::replace(&mut last_file, format!("{name} {file}")) == last_file {
            continue;
        }
        for share in [0.0, 0.7] {
            for (name, disk) in &disks {
                site.write(&format!("home/{name}"), disk.after(|| random.f32() < share));
            }
            let found: u64 = site.probe("ledger /data 1").text().lines().next().unwrap().parse().unwrap();
            assert!(found >= synced, "{found} entries are left of {synced}, after {name} on {file}");
            site.helpers("__storage").into_iter().for_each(pico_e2e::process::kill);
            cuts += 1;
        }
    }
    assert!(disks["storage/journal"].0.len() > 1000, "no batch went by the journal");
    assert!(cuts > 40 && synced == 11, "{cuts} cuts, up to entry {synced}");
}
