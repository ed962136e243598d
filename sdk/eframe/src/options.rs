//! eframe's options. Only the viewport's title has an effect: the rest are for a window or a GPU of the app's own.

use std::path::PathBuf;

#[derive(Clone, Default)]
pub struct NativeOptions {
    pub viewport: egui::ViewportBuilder,
    pub vsync: bool,
    pub multisampling: u16,
    pub depth_buffer: u8,
    pub stencil_buffer: u8,
    pub hardware_acceleration: HardwareAcceleration,
    pub renderer: Renderer,
    pub run_and_return: bool,
    pub centered: bool,
    pub persist_window: bool,
    pub persistence_path: Option<PathBuf>,
    pub dithering: bool,
}

#[derive(Clone, Default)]
pub struct WebOptions {
    pub renderer: Renderer,
    pub depth_buffer: u8,
    pub dithering: bool,
    pub max_fps: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum HardwareAcceleration {
    Required,
    #[default]
    Preferred,
    Off,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Renderer {
    Glow,
    #[default]
    Wgpu,
}
