//! egui's own demo, as its authors wrote it.

fn main() -> std::io::Result<()> {
    let mut demo = egui_demo_lib::DemoWindows::default();
    pico_egui::run(|ui| {
        egui_extras::install_image_loaders(ui.ctx());
        demo.ui(ui);
    })
}
