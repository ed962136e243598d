//! The page of settings.

use crate::{Chore, Config, ConfigChange, Overview, Shell, Theme};
use egui::{RichText, Ui};
use pico_profile::Choice;

const GIB: u64 = 1 << 30;
const THEMES: [(&str, Theme); 3] =
    [("Like the desktop", Theme::System), ("Light", Theme::Light), ("Dark", Theme::Dark)];
const ISOLATIONS: [(&str, Choice); 3] =
    [("KVM where it works", Choice::Auto), ("Only KVM", Choice::Kvm), ("Only a process", Choice::Process)];
/// In seconds.
const DELAYS: [(&str, u64); 4] =
    [("After 5 minutes", 300), ("After 30 minutes", 1800), ("After 4 hours", 14_400), ("Never", 0)];
const SIZES: [(&str, u64); 4] =
    [("1 GiB", GIB), ("4 GiB", 4 * GIB), ("16 GiB", 16 * GIB), ("64 GiB", 64 * GIB)];

pub fn show(ui: &mut Ui, shell: &dyn Shell, overview: &Overview) -> Option<Chore> {
    let before = shell.preferences();
    let mut preferences = before;
    preferences.theme = choose(ui, "Theme", &THEMES, before.theme).unwrap_or(before.theme);
    ui.checkbox(
        &mut preferences.hides_screen_reader,
        "Don't tell apps of my screen reader, which then can't read them",
    );
    ui.checkbox(&mut preferences.keeps_selection, "Don't paste the selection into an app on a middle click");
    if preferences != before {
        shell.set_preferences(preferences);
    }
    ui.separator();
    let change = overview.config.as_ref().and_then(|config| show_config(ui, config));
    ui.separator();
    let is_emptied = ui
        .button("Empty the cache")
        .on_hover_text("Running apps stay, and so do those kept for offline use.")
        .clicked();
    change.map(Chore::ChangeConfig).or(is_emptied.then_some(Chore::EmptyCache))
}

fn show_config(ui: &mut Ui, config: &Config) -> Option<ConfigChange> {
    let changes = [
        choose(ui, "Isolation", &ISOLATIONS, config.isolation).map(ConfigChange::Isolation),
        choose(ui, "Suspend a hidden tab", &DELAYS, config.suspend_after).map(ConfigChange::SuspendAfter),
        choose(ui, "Room for downloaded apps", &SIZES, config.cache_size).map(ConfigChange::CacheSize),
        choose(ui, "Room for each app's data", &SIZES, config.quota).map(ConfigChange::Quota),
    ];
    ui.weak(format!("These four count from when Picodesk next starts. They are in {}, where any other value can be given.", config.path));
    changes.into_iter().flatten().next()
}

/// Returns what the user has just picked.
fn choose<T: Copy + PartialEq>(ui: &mut Ui, heading: &str, choices: &[(&str, T)], present: T) -> Option<T> {
    ui.label(RichText::new(heading).strong());
    let buttons = |ui: &mut Ui| {
        let mut picked = None;
        for &(name, choice) in choices {
            if ui.radio(choice == present, name).clicked() {
                picked = Some(choice);
            }
        }
        picked
    };
    ui.horizontal_wrapped(buttons).inner
}
