//! The apps, and their sites. Each has a key and an origin of its own, as if another publisher had packed it.

use pico_e2e::origin::Origin;
use pico_e2e::sandbox::Sandbox;
use pico_e2e::screen::Picture;
use pico_e2e::{built, debian};
use std::fs;
use std::path::{Path, PathBuf};

/// A list of names, with commas, to measure only those.
const ONLY: &str = "PICODESK_BENCH_APPS";
/// Stands in a link for the origin, whose port changes from run to run.
const NO_ORIGIN: &str = "https://127.0.0.1:1/";

const TEXT: Document = Document::Text("note.txt", "A line of text, to be shown.\n");
const DRAWING: &str = r#"<svg xmlns="http://www.w3.org/2000/svg" width="300" height="200"><circle cx="150" cy="100" r="80"/></svg>"#;
const FIGURE: &str = "#FIG 3.2\nLandscape\nCenter\nMetric\nA4\n100.00\nSingle\n-2\n1200 2\n\
                      2 1 0 1 0 7 50 -1 -1 0.000 0 0 -1 0 0 2\n\t 900 900 4500 3600\n";
/// Readers build the missing table of offsets again.
const PDF: &str = "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n\
                   3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]/Contents 4 0 R>>endobj\n\
                   4 0 obj<</Length 17>>stream\n50 50 200 90 re f\nendstream endobj\ntrailer<</Root 1 0 R/Size 5>>\n%%EOF\n";

pub const GIMP: App = App { set: "long/gimp", command: "gimp", document: Some(Document::Picture) };
pub const EDITOR: App = App { set: "bench/l3afpad", command: "l3afpad", document: Some(TEXT) };
const ALL: [App; 12] = [
    EDITOR,
    App { set: "abiword", command: "abiword", document: Some(TEXT) },
    GIMP,
    App { set: "long/inkscape", command: "inkscape", document: Some(Document::Text("drawing.svg", DRAWING)) },
    App {
        set: "long/netsurf-gtk",
        command: "netsurf-gtk",
        document: Some(Document::Text("page.html", "<h1>A heading</h1><p>And a line of text.")),
    },
    App { set: "bench/qpdfview", command: "qpdfview", document: Some(Document::Text("page.pdf", PDF)) },
    App { set: "bench/featherpad", command: "featherpad", document: Some(TEXT) },
    App { set: "bench/ltris", command: "/usr/games/ltris", document: None },
    App { set: "bench/gnome-calculator", command: "gnome-calculator", document: None },
    App {
        set: "bench/gnumeric",
        command: "gnumeric",
        document: Some(Document::Text("table.csv", "a,b\n1,2\n")),
    },
    App { set: "bench/geany", command: "geany", document: Some(TEXT) },
    // Xfig draws its splash inside its window, and takes no input for a second. The probes would fall on that picture.
    App { set: "bench/xfig", command: "xfig -nosplash", document: Some(Document::Text("line.fig", FIGURE)) },
];

#[derive(Clone, Copy)]
pub struct App {
    /// Its folder in `e2e/debian`.
    pub set: &'static str,
    /// The installed program, and its options.
    pub command: &'static str,
    pub document: Option<Document>,
}

#[derive(Clone, Copy)]
pub enum Document {
    /// A name, and what the file holds.
    Text(&'static str, &'static str),
    Picture,
}

pub struct Published {
    pub link: String,
    pub origin: Origin,
}

pub fn chosen() -> Vec<App> {
    let only = std::env::var(ONLY).ok();
    let is_chosen =
        |app: &App| only.as_ref().is_none_or(|names| names.split(',').any(|name| name == app.name()));
    ALL.into_iter().filter(is_chosen).collect()
}

impl App {
    pub fn name(self) -> &'static str {
        self.set.rsplit('/').next().unwrap()
    }

    /// Packing is slow, so the site is kept from run to run, and gets a new release when the packer or the set changes.
    pub fn publish(self, client: &Sandbox) -> Published {
        let shelf = built("release").with_file_name("samples").join("bench").join(self.name());
        let publisher = Sandbox::default();
        debian::project(&publisher, self.name(), self.set, &[], "");
        let packer = fs::metadata(built("release/picodesk-tools")).unwrap().modified().unwrap();
        let stamp =
            [format!("{packer:?}").into_bytes(), publisher.read(&format!("{}/pico.lock", self.name()))]
                .concat();
        if !fs::read(shelf.join("stamp")).is_ok_and(|old| old == stamp) {
            self.pack(&publisher, &shelf);
            fs::write(shelf.join("stamp"), stamp).unwrap();
        }
        let origin = Origin::serve_folder(client, shelf.join("site").to_str().unwrap());
        let link = fs::read_to_string(shelf.join("link")).unwrap().replace(NO_ORIGIN, &origin.url);
        Published { link, origin }
    }

    fn pack(self, publisher: &Sandbox, shelf: &Path) {
        fs::create_dir_all(shelf.join("site")).unwrap();
        if !shelf.join("key").exists() {
            fs::copy(publisher.path("key"), shelf.join("key")).unwrap();
        }
        fs::copy(shelf.join("key"), publisher.path("key")).unwrap();
        std::os::unix::fs::symlink(shelf.join("site"), publisher.path("site")).unwrap();
        let link = debian::pack(publisher, self.name(), NO_ORIGIN, &["--record-startup"]);
        fs::write(shelf.join("link"), link).unwrap();
    }
}

impl Document {
    pub fn write(self, sandbox: &Sandbox) -> PathBuf {
        match self {
            Self::Text(name, contents) => sandbox.write(&format!("documents/{name}"), contents),
            Self::Picture => {
                let path = sandbox.write("documents/photo.png", "");
                let pixels = (0..600 * 400).map(|index| index * 69).collect();
                Picture { width: 600, height: 400, pixels }.save(&path);
                path
            }
        }
    }
}
