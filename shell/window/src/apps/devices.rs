//! The desktop's sound device and file dialog.

use anyhow::{Context, Result};
use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use pico_services::audio::RATE;
use pico_services::documents::Purpose;
use pico_shell_services::documents::Dialog;
use pico_shell_services::sound::SampleSource;
use std::any::Any;
use std::path::PathBuf;

/// What the sound device takes at a time, in frames: 20 ms.
const PERIOD: u32 = RATE / 50;

/// The device plays from the source until the result is dropped.
pub fn open_sound_device(source: SampleSource) -> Result<Box<dyn Any>> {
    let stream = open_stream(&source, cpal::BufferSize::Fixed(PERIOD)).or_else(|error| {
        log::debug!("the sound device has to choose its own period: {error:#}");
        open_stream(&source, cpal::BufferSize::Default)
    })?;
    Ok(Box::new(stream))
}

fn open_stream(source: &SampleSource, buffer_size: cpal::BufferSize) -> Result<cpal::Stream> {
    let fill = {
        let source = source.clone();
        move |out: &mut [i16], _: &cpal::OutputCallbackInfo| source.fill(out)
    };
    let on_error = {
        let source = source.clone();
        move |error: cpal::Error| {
            if error.kind() == cpal::ErrorKind::DeviceNotAvailable {
                source.report_failure();
            }
        }
    };
    let device = cpal::default_host().default_output_device().context("there is none")?;
    let config = cpal::StreamConfig { channels: 2, sample_rate: RATE, buffer_size };
    let stream = device.build_output_stream(config, fill, on_error, None)?;
    stream.play()?;
    Ok(stream)
}

/// Waits for the user's answer.
pub fn pick_file(dialog: &Dialog) -> Option<PathBuf> {
    let mut native = rfd::FileDialog::new().set_title(&dialog.title);
    for filter in &dialog.filters {
        native = native.add_filter(&filter.name, &filter.extensions);
    }
    match dialog.purpose {
        Purpose::Save => native.set_file_name(&dialog.file_name).save_file(),
        Purpose::Read | Purpose::Edit => native.pick_file(),
    }
}

pub fn pick_any_file(title: &str) -> Option<PathBuf> {
    rfd::FileDialog::new().set_title(title).pick_file()
}

pub fn pick_folder(title: &str) -> Option<PathBuf> {
    rfd::FileDialog::new().set_title(title).pick_folder()
}

pub fn pick_new_file(title: &str, name: &str) -> Option<PathBuf> {
    rfd::FileDialog::new().set_title(title).set_file_name(name).save_file()
}
