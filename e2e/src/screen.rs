//! A real X server with no monitor, and pictures of what is on it.

use crate::process::{Ran, Run, Running, eventually, patience};
use crate::sandbox::Sandbox;
use std::io::Cursor;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

#[derive(PartialEq, Eq)]
pub struct Picture {
    pub width: usize,
    pub height: usize,
    /// `0xRRGGBB`
    pub pixels: Vec<u32>,
}

impl Picture {
    pub fn load(path: &Path) -> Self {
        let mut reader = png::Decoder::new(Cursor::new(std::fs::read(path).unwrap())).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let info = reader.next_frame(&mut bytes).unwrap();
        assert!(matches!(info.color_type, png::ColorType::Rgb | png::ColorType::Rgba));
        let pixels = bytes
            .chunks(info.color_type.samples())
            .map(|rgb| u32::from_be_bytes([0, rgb[0], rgb[1], rgb[2]]))
            .collect();
        Self { width: info.width as usize, height: info.height as usize, pixels }
    }

    pub fn at(&self, x: usize, y: usize) -> u32 {
        self.pixels[y * self.width + x]
    }

    pub fn count(&self, colour: u32) -> usize {
        self.pixels.iter().filter(|&&pixel| pixel == colour).count()
    }

    /// Keeps it in `target/screenshots`, for a person to look at.
    pub fn keep(&self, name: &str) {
        let folder = crate::built("release").with_file_name("screenshots");
        std::fs::create_dir_all(&folder).unwrap();
        self.save(&folder.join(format!("{name}.png")));
    }

    pub fn save(&self, path: &Path) {
        let mut encoder =
            png::Encoder::new(std::fs::File::create(path).unwrap(), self.width as u32, self.height as u32);
        encoder.set_color(png::ColorType::Rgb);
        let bytes: Vec<u8> =
            self.pixels.iter().flat_map(|pixel| pixel.to_be_bytes().into_iter().skip(1)).collect();
        encoder.write_header().unwrap().write_image_data(&bytes).unwrap();
    }
}

pub struct Xvfb {
    pub display: String,
    framebuffer: PathBuf,
    server: Running,
}

impl Xvfb {
    /// The size of a new window.
    pub const WINDOW: &str = "1100x760";

    pub fn start(sandbox: &Sandbox) -> Self {
        Self::with_size(sandbox, Self::WINDOW)
    }

    /// The size may be followed by more of the server's options, with spaces between.
    pub fn with_size(sandbox: &Sandbox, size: &str) -> Self {
        let mut options = size.split(' ');
        let size = options.next().unwrap();
        let arguments = [
            "-displayfd",
            "1",
            "-noreset",
            "-nolisten",
            "tcp",
            "-nolisten",
            "unix",
            "-screen",
            "0",
            &format!("{size}x24"),
            "-fbdir",
        ];
        let server = Command::new("Xvfb").args(arguments).arg(sandbox.path("")).args(options).start();
        Self { display: format!(":{}", server.line()), framebuffer: sandbox.path("Xvfb_screen0"), server }
    }

    /// How many apps' canvases the server has mapped.
    pub fn canvases(&self) -> usize {
        let maps = std::fs::read_to_string(format!("/proc/{}/maps", self.server.child.id())).unwrap();
        maps.lines().filter(|line| line.contains(" r--s ") && line.contains("memfd:buffer")).count()
    }

    /// Sends real input, as `xdotool` spells it.
    pub fn input(&self, words: &[&str]) {
        self.xdotool(words).succeeded();
    }

    /// Returns what `xdotool` prints. For a search, that is nothing if no window matches.
    pub fn ask(&self, words: &[&str]) -> String {
        String::from_utf8(self.xdotool(words).stdout).unwrap()
    }

    /// A search asks about every program's windows, and dies if one closes meanwhile. It is then made again.
    fn xdotool(&self, words: &[&str]) -> Ran {
        let mut command = Command::new("timeout");
        command.args([patience().as_secs().to_string(), "xdotool".into()]).args(words);
        command.env("DISPLAY", &self.display).env("LC_ALL", "C.UTF-8");
        eventually("a search during which no window closes", || {
            let ran = command.run();
            let is_cut_short = words.starts_with(&["search"]) && ran.stderr.contains("BadWindow");
            (!is_cut_short).then_some(ran)
        })
    }

    /// With no window manager, nothing else gives a window the keyboard.
    pub fn focus_window(&self) {
        self.input(&["search", "--sync", "--onlyvisible", "--name", "Picodesk", "windowfocus", "--sync"]);
    }

    #[track_caller]
    pub fn wait_for(&self, what: &str, holds: impl Fn(&Picture) -> bool) -> Picture {
        eventually(what, || Some(self.picture()).filter(&holds))
    }

    pub fn pixel(&self, at: (usize, usize)) -> u32 {
        self.probe(at)()
    }

    /// Returns within about a tenth of a millisecond of the pixel's having this colour.
    pub fn watch(&self, at: (usize, usize), colour: u32) {
        let (read, start) = (self.probe(at), Instant::now());
        while read() != colour {
            assert!(start.elapsed() < patience(), "gave up waiting for {colour:06x} at {at:?}");
            std::thread::sleep(Duration::from_micros(50).max(start.elapsed() / 200));
        }
    }

    /// Returns a quick way to read one pixel again and again.
    pub fn probe(&self, (x, y): (usize, usize)) -> impl Fn() -> u32 + use<> {
        let file = std::fs::File::open(&self.framebuffer).unwrap();
        let word = move |offset: usize| {
            let mut bytes = [0; 4];
            file.read_exact_at(&mut bytes, offset as u64).map(|()| bytes).unwrap()
        };
        let field = |index: usize| u32::from_be_bytes(word(index * 4)) as usize;
        let offset = field(0) + 12 * field(19) + 4 * (y * field(4) + x);
        move || u32::from_le_bytes(word(offset)) & 0xff_ffff
    }

    /// The file is in XWD format: a big-endian header, a colour map, then the pixels.
    pub fn picture(&self) -> Picture {
        let file = std::fs::read(&self.framebuffer).unwrap();
        let field = |index: usize| u32::from_be_bytes(*file[index * 4..].first_chunk().unwrap()) as usize;
        let pixels = file[field(0) + 12 * field(19)..]
            .as_chunks()
            .0
            .iter()
            .map(|&pixel| u32::from_le_bytes(pixel) & 0xff_ffff);
        Picture { width: field(4), height: field(5), pixels: pixels.take(field(4) * field(5)).collect() }
    }
}
