//! Counts clicks and remembers them. It starts as an app for the web does, and closes at the second Escape.

use eframe::wasm_bindgen::JsCast;
use egui::{Color32, Key, ViewportCommand};

struct Counter {
    context: egui::Context,
    clicks: u8,
    has_refused_to_close: bool,
}

fn main() {
    wasm_bindgen_futures::spawn_local(async {
        let document = web_sys::window().and_then(|window| window.document()).expect("a document");
        let element = document.get_element_by_id("canvas").expect("an element");
        let canvas = element.dyn_into::<web_sys::HtmlCanvasElement>().expect("a canvas");
        let create: eframe::AppCreator<'_> = Box::new(|creation| {
            let saved = creation.storage.and_then(|storage| storage.get_string(eframe::APP_KEY));
            let clicks = saved.map_or(Ok(0), |text| text.parse())?;
            Ok(Box::new(Counter { context: creation.egui_ctx.clone(), clicks, has_refused_to_close: false }))
        });
        eframe::WebRunner::new().start(canvas, eframe::WebOptions::default(), create).await.expect("a start");
    });
}

impl eframe::App for Counter {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        if ui.input(|input| input.pointer.any_pressed()) {
            self.clicks += 1;
        }
        if ui.input(|input| input.key_pressed(Key::Escape)) {
            ui.ctx().send_viewport_cmd(ViewportCommand::Close);
        }
        if ui.input(|input| input.viewport().close_requested()) && !self.has_refused_to_close {
            self.has_refused_to_close = true;
            ui.ctx().send_viewport_cmd(ViewportCommand::CancelClose);
        }
    }

    /// The test reads the state from this colour.
    fn clear_color(&self, _: &egui::Visuals) -> [f32; 4] {
        Color32::from_rgb(200, self.has_refused_to_close.into(), self.clicks).to_normalized_gamma_f32()
    }

    fn save(&mut self, storage: &mut dyn eframe::Storage) {
        storage.set_string(eframe::APP_KEY, self.clicks.to_string());
        self.context.send_viewport_cmd(ViewportCommand::Title(format!("saved {}", self.clicks)));
    }
}
