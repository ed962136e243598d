//! Measures what each tab uses: Linux has the figures for its processes, and the core that for its network.

use super::tab::Tab;
use crate::{Place, Task, Usage};
use anyhow::{Context, Result};
use pico_messages::requests::Measure;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Rates come from the difference between two readings.
#[derive(Default)]
pub struct Meter {
    /// By the container's address.
    last: HashMap<[u8; 16], Reading>,
}

#[derive(Clone, Copy)]
struct Reading {
    at: Instant,
    cpu: Duration,
    memory: u64,
    network_bytes: u64,
}

impl Meter {
    pub fn measure(&mut self, tabs: &[Arc<Tab>]) -> Vec<Task> {
        let earlier = std::mem::take(&mut self.last);
        let mut tasks = Vec::new();
        for tab in tabs {
            let has_unsaved_work = !tab.unsaved_work().is_empty();
            let state = tab.state.lock();
            if state.ending.is_some() || state.is_leaving {
                continue;
            }
            let view = &state.view;
            let place = Place {
                link: view.link.clone(),
                title: view.title.clone(),
                icon: view.icon.clone(),
                ..Place::default()
            };
            let address = state.label.as_ref().filter(|_| !state.sleep.is_asleep).map(|label| label.address);
            drop(state);
            let usage = address.and_then(|address| {
                let reading = read(tab, address)
                    .inspect_err(|error| log::debug!("a tab can't be measured: {error:#}"))
                    .ok()?;
                self.last.insert(address, reading);
                Some(reading.since(earlier.get(&address).unwrap_or(&reading)))
            });
            tasks.push(Task { id: tab.id, place, usage, has_unsaved_work });
        }
        tasks
    }
}

impl Reading {
    fn since(&self, earlier: &Self) -> Usage {
        let seconds = (self.at - earlier.at).as_secs_f64().max(f64::MIN_POSITIVE);
        Usage {
            cpu: 100.0 * self.cpu.saturating_sub(earlier.cpu).as_secs_f64() / seconds,
            memory: self.memory,
            network: self.network_bytes.saturating_sub(earlier.network_bytes) as f64 / seconds,
        }
    }
}

fn read(tab: &Tab, address: [u8; 16]) -> Result<Reading> {
    let measured = pico_client::ask(&tab.window.setup, Measure(address))?;
    let mut reading =
        Reading { at: Instant::now(), cpu: Duration::ZERO, memory: 0, network_bytes: measured.network_bytes };
    for pid in measured.processes {
        let numbers = |file: &str| -> Result<Vec<u64>> {
            let text = std::fs::read_to_string(format!("/proc/{pid}/{file}"))?;
            Ok(text.split_whitespace().map_while(|word| word.parse().ok()).collect())
        };
        reading.cpu += Duration::from_nanos(*numbers("schedstat")?.first().context("schedstat is empty")?);
        if let [_, resident, shared, ..] = numbers("statm")?[..] {
            reading.memory += resident.saturating_sub(shared) * pico_abi::PAGE;
        }
    }
    Ok(reading)
}
