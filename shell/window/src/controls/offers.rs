//! The pages for an address that is no one app's. Any program can hand the window one, so each acts only on a click.

use super::lists;
use super::pages::heading;
use crate::tabs::Action;
use crate::{Offer, Place};
use egui::{Label, RichText, Ui};
use pico_profile::text;
use pico_shell_services::links::WebAddress;
use std::path::Path;

pub fn show(ui: &mut Ui, offer: &Offer) -> Option<Action> {
    match offer {
        Offer::Browser(address) => {
            offer_to_browser(ui, address);
            None
        }
        Offer::Site { host, apps } => offer_site(ui, host, apps.as_deref()),
        Offer::File { path, kind, apps } => offer_file(ui, path, kind, apps),
    }
}

fn offer_to_browser(ui: &mut Ui, address: &WebAddress) {
    heading(ui, "This is a web page");
    ui.label(format!("It is on {}, and Picodesk opens only apps.", address.host()));
    ui.label("A link looks like pico://example.com/notes.");
    let failure = ui.id().with(address.host());
    if ui.button("Open it in your browser").clicked() {
        let cause =
            address.browse().err().map(|error| format!("Your browser can't be started: xdg-open: {error}"));
        ui.data_mut(|data| data.insert_temp(failure, cause));
    }
    if let Some(cause) = ui.data(|data| data.get_temp::<Option<String>>(failure)).flatten() {
        ui.label(cause);
    }
}

fn offer_site(ui: &mut Ui, host: &str, apps: Option<&[Place]>) -> Option<Action> {
    heading(ui, &format!("Apps on {host}"));
    ui.weak(match apps {
        None => "Fetching its list.",
        Some([]) => "It offers none.",
        Some(_) => "The titles and descriptions are the publisher's own words.",
    });
    let mut action = None;
    for app in apps.unwrap_or_default() {
        action = lists::opening(&lists::row(ui, app, false, None), app).or(action);
        if !app.description.is_empty() {
            ui.add_space(-12.0);
            let description = Label::new(RichText::new(&app.description).weak()).wrap();
            egui::Frame::new()
                .inner_margin(egui::Margin { left: 34, ..egui::Margin::ZERO })
                .show(ui, |ui| ui.add(description));
        }
    }
    action
}

fn offer_file(ui: &mut Ui, path: &Path, kind: &str, apps: &[Place]) -> Option<Action> {
    heading(ui, "Open this file with");
    ui.label(text::one_line(&path.to_string_lossy(), 1024));
    ui.weak(if apps.is_empty() {
        format!("None of the apps that you have opened says that it opens {kind}. You can still drop the file on an app's tab.")
    } else {
        "The app that you pick may read and change this one file.".into()
    });
    let mut action = None;
    for app in apps {
        if lists::row(ui, app, false, None).clicked() {
            action = Some(Action::OpenWithFile(app.link.clone(), path.into()));
        }
    }
    action
}
