//! An X server, the bridge, a tab that only records, and a program to draw in it.

use pico_services::clipboard::Format;
use pico_services::display::{Event, Rect, Size};
use pico_services::tab::Cursor;
use pico_x11::{Bridge, Error, Server, Tab};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub const SIZE: Size = Size { width: 800, height: 600, scale: 100 };
const PATIENCE: Duration = Duration::from_secs(60);

struct Xvfb {
    socket: UnixStream,
    framebuffer: File,
    lag: Duration,
}

impl Server for Xvfb {
    fn send(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.socket.set_nonblocking(false).unwrap();
        self.socket.write_all(bytes).map_err(|_| Error::Disconnected)?;
        std::thread::sleep(self.lag);
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8], may_wait: bool) -> Result<usize, Error> {
        self.socket.set_nonblocking(!may_wait).unwrap();
        match self.socket.read(buffer) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(0),
            Ok(0) | Err(_) => Err(Error::Disconnected),
            Ok(length) => Ok(length),
        }
    }

    fn read_framebuffer(&self, offset: usize, bytes: &mut [u8]) {
        self.framebuffer.read_exact_at(bytes, offset as u64).unwrap();
    }
}

#[derive(Default)]
pub struct RecordingTab {
    pub size: Size,
    pub pixels: Vec<u32>,
    pub frames: usize,
    pub previews: usize,
    pub title: String,
    pub icon: Vec<u8>,
    pub is_unsaved: bool,
    pub cursor: Cursor,
    pub clipboard: String,
    pub rich_clipboard: Option<(Format, Vec<u8>)>,
    pub selection: String,
}

impl Tab for RecordingTab {
    fn open_canvas(&mut self) -> Option<Size> {
        self.pixels = vec![0; (self.size.width * self.size.height) as usize];
        Some(self.size)
    }

    fn is_presenting(&self) -> bool {
        false
    }

    fn pixels(&mut self) -> Option<&mut [u32]> {
        Some(&mut self.pixels)
    }

    fn present(&mut self, _: Rect) {
        self.frames += 1;
    }

    fn preview(&mut self) {
        self.previews += 1;
    }

    fn set_title(&mut self, title: &str) {
        self.title = title.into();
    }

    fn set_icon(&mut self, pixels: &[u8]) {
        self.icon = pixels.into();
    }

    fn set_unsaved(&mut self, is_unsaved: bool) {
        self.is_unsaved = is_unsaved;
    }

    fn set_cursor(&mut self, cursor: Cursor) {
        self.cursor = cursor;
    }

    fn set_caret(&mut self, _: Rect) {}

    fn read_clipboard(&mut self, format: Format) -> Option<Vec<u8>> {
        match format {
            Format::Text => Some(self.clipboard.clone().into()),
            _ => self.rich_clipboard.clone().filter(|(held, _)| *held == format).map(|(_, bytes)| bytes),
        }
    }

    fn write_clipboard(&mut self, format: Format, bytes: &[u8]) -> bool {
        let text = || String::from_utf8(bytes.into()).unwrap();
        match format {
            Format::Text => self.clipboard = text(),
            Format::Selection => self.selection = text(),
            Format::Html | Format::Picture => self.rich_clipboard = Some((format, bytes.into())),
        }
        true
    }

    fn title_font(&mut self) -> Option<Vec<u8>> {
        fs::read("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf").ok()
    }
}

pub struct Rig {
    pub bridge: Bridge,
    pub tab: RecordingTab,
    /// The program's home, and its working folder.
    pub folder: PathBuf,
    display: String,
    start: Instant,
    /// The X server, and then the program.
    children: Vec<Child>,
}

impl Rig {
    pub fn new() -> Self {
        Self::lagging(Duration::ZERO)
    }

    /// The bridge stands still for this long after each thing that it sends, while the server and the program go on.
    pub fn lagging(lag: Duration) -> Self {
        let name = std::thread::current().name().unwrap().replace("::", "-");
        let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
        let _ = fs::remove_dir_all(&folder);
        let cursors = folder.join(".icons/default/cursors");
        fs::create_dir_all(&cursors).unwrap();
        for name in pico_x11::cursor_names() {
            fs::write(cursors.join(name), pico_x11::cursor_file()).unwrap();
        }
        let mut server = Command::new("Xvfb")
            .args(
                "-displayfd 1 -screen 0 1600x1200x24 -nocursor -nolisten tcp -extension GLX -fbdir"
                    .split(' '),
            )
            .arg(&folder)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let number = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let xvfb = Xvfb {
            socket: UnixStream::connect(format!("/tmp/.X11-unix/X{number}")).unwrap(),
            framebuffer: File::open(folder.join("Xvfb_screen0")).unwrap(),
            lag,
        };
        let mut tab = RecordingTab { size: SIZE, ..RecordingTab::default() };
        let bridge = Bridge::start(Box::new(xvfb), &mut tab).unwrap();
        Self {
            bridge,
            tab,
            folder,
            display: format!(":{number}"),
            start: Instant::now(),
            children: vec![server],
        }
    }

    /// Starts the editor on a file with this text.
    pub fn editor(text: &str) -> Self {
        let mut rig = Self::new();
        fs::write(rig.folder.join("note"), text).unwrap();
        rig.run(&["l3afpad", "note"]);
        rig
    }

    pub fn start(&mut self, words: &[&str]) {
        self.children.push(self.command(words).stderr(Stdio::null()).spawn().unwrap());
    }

    /// Starts a program, and waits for its window.
    pub fn run(&mut self, words: &[&str]) {
        self.start(words);
        self.until("the first frame", |rig| rig.tab.frames > 0);
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(&self.folder).env_clear();
        command.env("DISPLAY", &self.display).env("HOME", &self.folder);
        command.env("XCURSOR_PATH", self.folder.join(".icons"));
        command.envs([
            ("PATH", "/usr/bin:/bin"),
            ("LANG", "C.UTF-8"),
            ("DBUS_SESSION_BUS_ADDRESS", "disabled:"),
        ]);
        command
    }

    pub fn has_exited(&mut self) -> bool {
        self.children[1].try_wait().unwrap().is_some()
    }

    /// Returns when the bridge next wants a turn.
    pub fn turn(&mut self) -> Option<u64> {
        self.bridge.turn(&mut self.tab, self.start.elapsed().as_nanos() as u64).unwrap()
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, mut holds: impl FnMut(&mut Self) -> bool) {
        let start = Instant::now();
        while !holds(self) {
            assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
            std::thread::sleep(Duration::from_millis(10));
            self.turn();
        }
    }

    #[track_caller]
    pub fn expect_file(&mut self, name: &str, text: &str) {
        let path = self.folder.join(name);
        self.until(&format!("{text:.80?} in {name}"), |_| {
            fs::read_to_string(&path).is_ok_and(|found| found == text)
        });
    }

    pub fn send(&mut self, event: Event) {
        self.bridge.handle_input(&mut self.tab, event).unwrap();
        self.turn();
    }

    pub fn notify(&mut self, kind: u32) {
        self.send(Event { kind, ..Event::default() });
    }

    pub fn press(&mut self, modifiers: u32, code: impl Into<u32>) {
        let code = code.into();
        for kind in [Event::KEY_DOWN, Event::KEY_UP] {
            self.send(Event { kind, code, modifiers, ..Event::default() });
        }
    }

    /// Sends text with no keys, as an input method does.
    pub fn type_text(&mut self, text: &str) {
        for character in text.chars() {
            self.send(Event { kind: Event::TEXT, code: character.into(), ..Event::default() });
        }
    }

    pub fn point(&mut self, kind: u32, x: u32, y: u32) {
        self.send(Event { kind, x: x as i32, y: y as i32, ..Event::default() });
    }

    pub fn drag(&mut self, from: (u32, u32), to: (u32, u32)) {
        self.point(Event::POINTER_DOWN, from.0, from.1);
        self.point(Event::POINTER_MOVE, to.0, to.1);
        self.point(Event::POINTER_UP, to.0, to.1);
    }

    pub fn resize(&mut self, size: Size) {
        self.tab.size = size;
        self.notify(Event::RESIZE);
    }

    pub fn pixel(&self, x: u32, y: u32) -> u32 {
        self.tab.pixels[(y * self.tab.size.width + x) as usize] & 0xff_ffff
    }

    pub fn count(&self, colour: u32) -> usize {
        self.tab.pixels.iter().filter(|&pixel| pixel & 0xff_ffff == colour).count()
    }

    /// Asks `xdotool` where the visible window with this title is.
    pub fn window(&self, title: &str) -> Option<Rect> {
        let words = ["xdotool", "search", "--onlyvisible", "--name", title, "getwindowgeometry", "--shell"];
        let text = String::from_utf8(self.command(&words).output().unwrap().stdout).unwrap();
        let field = |name: &str| text.lines().find_map(|line| line.strip_prefix(name)?.parse().ok());
        Some(Rect { x: field("X=")?, y: field("Y=")?, width: field("WIDTH=")?, height: field("HEIGHT=")? })
    }

    #[track_caller]
    pub fn await_window(&mut self, title: &str) -> Rect {
        self.until(title, |rig| rig.window(title).is_some());
        self.window(title).unwrap()
    }
}

/// The last picture stays in the test's folder, for a person to look at.
impl Drop for Rig {
    fn drop(&mut self) {
        let mut picture = format!("P6 {} {} 255\n", self.tab.size.width, self.tab.size.height).into_bytes();
        picture.extend(self.tab.pixels.iter().flat_map(|pixel| pixel.to_be_bytes().into_iter().skip(1)));
        fs::write(self.folder.join("tab.ppm"), picture).unwrap();
        for child in self.children.iter_mut().rev() {
            if child.try_wait().unwrap().is_none() {
                // Unlike a kill, this lets the server remove its socket.
                Command::new("kill").arg(child.id().to_string()).status().unwrap();
                child.wait().unwrap();
            }
        }
    }
}
