//! Hearing what the window plays.

use crate::desk::Desk;
use pico_e2e::process::{Run, Running, eventually, server};
use std::fs;

/// A real sound server, whose speakers are a file.
pub struct Speakers(std::path::PathBuf, #[allow(dead_code)] [Running; 2]);

impl Speakers {
    /// Starts the desk's window too.
    pub fn start(desk: &mut Desk) -> Self {
        let options = [
            "-n",
            "--exit-idle-time=-1",
            "--disable-shm",
            "-Lmodule-native-protocol-unix",
            "-Lmodule-null-sink rate=48000 norewinds=1",
        ];
        let daemon = desk.join(server("pulseaudio").args(options)).start();
        eventually("the sound server", || desk.runtime.path().join("pulse/native").exists().then_some(()));
        let options = [
            "--device=null.monitor",
            "--rate=48000",
            "--format=s16le",
            "--latency-msec=20",
            "--raw",
            "sound",
        ];
        let recorder = desk.join(server("parec").args(options)).current_dir(desk.path("")).start();
        let config = desk.write("asound.conf", "pcm.default { type pulse }");
        eventually("the recording", || fs::metadata(desk.path("sound")).ok().filter(|file| file.len() > 0));
        fs::rename(config, desk.runtime.path().join("asound.conf")).unwrap();
        desk.start(&[("ALSA_CONFIG_PATH", &format!("{}/asound.conf", desk.runtime.path().display()))]);
        Self(desk.path("sound"), [recorder, daemon])
    }

    /// How many samples of these values have been played.
    pub fn count(&self, holds: impl Fn(i16) -> bool) -> usize {
        fs::read(&self.0)
            .unwrap()
            .as_chunks()
            .0
            .iter()
            .filter(|&&sample| holds(i16::from_le_bytes(sample)))
            .count()
    }
}
