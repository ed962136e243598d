//! Remembers whether KVM works here, so that a launch doesn't wait for the probe's virtual machine.
//!
//! The verdict is kept in the profile, and holds until the machine restarts or Picodesk is replaced.

use anyhow::Result;
use parking_lot::Mutex;
use pico_kernel::{Exit, Isolation};
use pico_profile::helpers::Helper;
use pico_profile::profile::Profile;
use pico_profile::versioned::{self, Versioned};
use serde::{Deserialize, Serialize};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

/// The kind of KVM isolation that works, or why none does.
pub type Verdict = Result<Isolation, String>;

const FILE: &str = "kvm.json";
/// How long a failure is believed. Its cause may pass, as when another hypervisor is closed.
const RETRY_AFTER: Duration = Duration::from_secs(300);

/// This process's copy of the record. Its lock also keeps two threads from probing at once.
static RECORD: Mutex<Option<Record>> = Mutex::new(None);

#[derive(Clone, Serialize, Deserialize)]
struct Record {
    /// Names this boot of the machine, and this build of Picodesk.
    circumstances: String,
    probed_at: SystemTime,
    finding: Finding,
}

impl Versioned for Record {
    const FORMAT: u32 = 1;
}

#[derive(Clone, Serialize, Deserialize)]
enum Finding {
    Works,
    WorksWithoutAvx,
    Fails(String),
}

/// Probes only if no earlier verdict still holds.
pub fn verdict() -> Verdict {
    pico_probe::check_kvm_device().map_err(|why| why.to_string())?;
    let mut known = RECORD.lock();
    let record = known.take().filter(Record::is_recent).or_else(load).unwrap_or_else(probe);
    known.insert(record).verdict()
}

/// Probes again, whatever was found before.
pub fn fresh_verdict() -> Verdict {
    pico_probe::check_kvm_device().map_err(|why| why.to_string())?;
    RECORD.lock().insert(probe()).verdict()
}

/// Has the next launch probe again, if this container ended because KVM failed it.
pub fn review(isolation: Isolation, exit: Exit) {
    if !isolation.is_kvm() || !matches!(exit, Exit::MonitorFailed(_)) {
        return;
    }
    log::warn!("a container under KVM ended, since {exit}");
    *RECORD.lock() = None;
    if let Err(error) = path().and_then(|path| Ok(fs::remove_file(path)?)) {
        log::info!("can't remove {FILE}: {error:#}");
    }
}

impl Record {
    fn verdict(&self) -> Verdict {
        match &self.finding {
            Finding::Works => Ok(Isolation::Kvm),
            Finding::WorksWithoutAvx => Ok(Isolation::KvmWithoutAvx),
            Finding::Fails(why) => Err(why.clone()),
        }
    }

    fn is_recent(&self) -> bool {
        !matches!(self.finding, Finding::Fails(_))
            || self.probed_at.elapsed().is_ok_and(|age| age < RETRY_AFTER)
    }
}

fn probe() -> Record {
    log::debug!("probing KVM");
    let nursery = Helper::Nursery.command().map_err(|error| error.to_string());
    let probed = nursery.and_then(|nursery| pico_probe::probe_kvm(nursery).map_err(|why| why.to_string()));
    let finding = match probed {
        Ok(Isolation::KvmWithoutAvx) => Finding::WorksWithoutAvx,
        Ok(_) => Finding::Works,
        Err(why) => {
            log::warn!("KVM can't be used: {why}");
            Finding::Fails(why)
        }
    };
    let record =
        Record { circumstances: circumstances().unwrap_or_default(), probed_at: SystemTime::now(), finding };
    if let Err(error) = store(&record) {
        log::info!("can't keep what the KVM probe found: {error:#}");
    }
    record
}

/// `None` if there is no record that still holds. A damaged one only costs a probe.
fn load() -> Option<Record> {
    let record: Record = versioned::read(&path().ok()?).ok()??;
    (record.circumstances == circumstances().ok()? && record.is_recent()).then_some(record)
}

fn store(record: &Record) -> Result<()> {
    Profile::locate()?.create()?;
    // A launch is waiting, and a record that a crash damages only costs a probe. So it is not flushed.
    Ok(fs::write(path()?, versioned::to_json(record)?)?)
}

fn path() -> Result<PathBuf> {
    Ok(Profile::locate()?.folder().join(FILE))
}

fn circumstances() -> Result<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id")?;
    let program = pico_profile::programs::Program::Nursery.metadata()?;
    Ok(format!("{} {} {} {}", boot.trim(), program.ino(), program.len(), program.mtime()))
}
