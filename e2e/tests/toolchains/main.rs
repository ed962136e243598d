//! Wasm as toolchains make it, with no change for Picodesk: threads and components.
#![allow(clippy::unwrap_used)]

mod backtraces;
mod components;
mod surroundings;
mod threads;

use pico_e2e::origin::Origin;
use pico_e2e::process::{PATIENCE, Run, Running, eventually};
use pico_e2e::sandbox::Sandbox;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;

/// A sandbox with one app published in it.
struct Site {
    sandbox: Sandbox,
    link: String,
    origin: Origin,
}

impl Site {
    /// `settings` go in the app's `pico.toml`.
    fn new(module: &Path, settings: &str) -> Self {
        let sandbox = Sandbox::default();
        sandbox.write("app/pico.toml", format!("name = 'app'\nfiles = 'files'\n{settings}"));
        sandbox.write("app/files/greeting", "hello");
        sandbox.write("pass", "open sesame\n");
        std::fs::copy(module, sandbox.path("app/app.wasm")).unwrap();
        let origin = Origin::serve(&sandbox);
        let link = sandbox.pack("app", &origin.url, &[]);
        Self { sandbox, link, origin }
    }

    fn open(&self, arguments: &[&str]) -> Command {
        self.sandbox.open(&self.link, arguments)
    }

    /// Returns the red, green and blue of each pixel that the app draws.
    fn screenshot(&self, arguments: &[&str]) -> Vec<[u8; 3]> {
        let open = ["open", &self.link, "--headless", "--screenshot", "shot.png", "--"];
        self.sandbox.picodesk(open).args(arguments).run().succeeded();
        let file = std::io::Cursor::new(self.sandbox.read("shot.png"));
        let mut picture = png::Decoder::new(file).read_info().unwrap();
        let mut bytes = vec![0; picture.output_buffer_size().unwrap()];
        let samples = picture.next_frame(&mut bytes).unwrap().color_type.samples();
        bytes.chunks(samples).map(|pixel| [pixel[0], pixel[1], pixel[2]]).collect()
    }

    /// Saves the running app in a capsule, and resumes that in another profile.
    fn resume_elsewhere(&self) -> Running {
        let capsule = ["--passphrase-file", "pass", "capsule"];
        self.sandbox.picodesk(capsule).args(["save", &self.link, "capsule"]).run().succeeded();
        let other = self.sandbox.path("other");
        self.sandbox
            .picodesk(capsule)
            .args(["load", "capsule"])
            .env("PICODESK_HOME", &other)
            .run()
            .succeeded();
        self.open(&[]).env("PICODESK_HOME", other).start()
    }
}

fn run(sandbox: &Sandbox, program: &Path, arguments: &[&str]) -> Command {
    let mut command = sandbox.picodesk(["run"]);
    command.arg(program).args(arguments);
    command
}

/// Waits for an app to connect. Neither that nor a later read waits for ever.
fn accept(listener: &TcpListener) -> TcpStream {
    listener.set_nonblocking(true).unwrap();
    let (connection, _) = eventually("a connection", || listener.accept().ok());
    connection.set_read_timeout(Some(PATIENCE)).unwrap();
    connection
}

#[test]
fn threads_and_components_work_under_kvm() {
    pico_e2e::sandbox::repeat_under_kvm(&["threads::a_spinning", "components::a_program_has"], &[]);
}
