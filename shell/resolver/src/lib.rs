//! The resolver: a jailed process that looks one host's record up, and validates DNSSEC itself.
//!
//! No DNS server is believed. The core does believe this process about which key a host names, for that one question.

mod anchors;
mod diagnosis;
mod error;
mod lookup;
mod replies;
mod signatures;
#[cfg(test)]
mod tests;
mod validation;
mod wildcard;

// For the fuzzer.
pub use replies::Reply;
pub use wildcard::judge as judge_wildcard;

use anyhow::{Context, Result};
use error::NameError;
use lookup::Dns;
use pico_control::resolver::{Answer, HEARTBEAT_SECONDS, Question};
use pico_jail::Channel;
use pico_uplink::System;
use std::sync::Arc;
use std::time::Duration;

/// Answers the core's one question.
pub fn resolver_main() -> Result<()> {
    let core = Arc::new(pico_jail::adopt_channel()?);
    let settings = pico_uplink::receive_settings(&core)?;
    let system = System::fork_reader(&settings)?;
    let runtime = enter_jail()?;
    let question = pico_control::decode(&core.receive_message()?.0).context("bad question")?;
    let beating = core.clone();
    std::thread::spawn(move || beat(&beating));
    let answer = Dns::new(system, &settings, runtime).and_then(|dns| match question {
        Question::Publisher(host) => dns.record(&host).map(|record| Answer::Publisher(record.publisher())),
        Question::Check => dns.check().map(|()| Answer::Checked),
    });
    let answer = answer.unwrap_or_else(|error: NameError| Answer::Failed(error.into()));
    Ok(core.send_message(&pico_control::encode(&answer), &[])?)
}

/// Returns a runtime, since none can be made in the jail.
fn enter_jail() -> std::io::Result<tokio::runtime::Runtime> {
    pico_jail::forbid_files(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build()?;
    pico_uplink::filter().enforce_or_fail()?;
    Ok(runtime)
}

/// Tells the core that this process still runs, since several DNS servers may each take seconds to fail.
fn beat(core: &Channel) -> std::io::Result<()> {
    loop {
        std::thread::sleep(Duration::from_secs(HEARTBEAT_SECONDS));
        core.send_message(&pico_control::encode(&Answer::Heartbeat), &[])?;
    }
}
