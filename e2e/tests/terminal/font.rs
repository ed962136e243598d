//! The fallback font, which only an app that needs it downloads.

use pico_e2e::forge;
use pico_e2e::origin::{Origin, Response};
use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;
use pico_e2e::screen::Picture;
use pico_image::{Part, Role};

/// GNU Unifont's row 7 of U+4E00, the ideograph for "one": a stroke of 15 dots, which is all its ink.
const ONE: [bool; 16] = {
    let mut dots = [true; 16];
    dots[15] = false;
    dots
};

struct Site {
    sandbox: Sandbox,
    origin: Origin,
    link: String,
}

impl Site {
    fn new() -> Self {
        let sandbox = Sandbox::default();
        let origin = Origin::serve(&sandbox);
        let wide = "一\n日本語 한국어 ⣿⠶ אב ไทย 🦀 \x1b[3mitalic\x1b[m\n";
        sandbox.source("app", &[("plain", "Über ┌─┐\n".as_bytes()), ("wide", wide.as_bytes())]);
        let link = sandbox.pack("app", &origin.url, &[]);
        Self { sandbox, origin, link }
    }

    fn font(&self) -> Part {
        forge::manifest(&self.sandbox.path("site"), "app").part(Role::Font).unwrap().clone()
    }

    /// The font's recipe and packs.
    fn font_paths(&self) -> Vec<String> {
        let font = self.font();
        let packs = forge::recipe(&self.sandbox.path("site"), &font).packs;
        packs.iter().chain([&font.recipe]).map(|object| object.path()).collect()
    }

    /// How much of the font has been downloaded since the last call.
    fn take_font_bytes(&self) -> u64 {
        let paths = self.font_paths();
        self.origin
            .take_log()
            .iter()
            .filter(|served| paths.contains(&served.path))
            .map(|served| served.bytes)
            .sum()
    }

    fn show(&self, file: &str) -> Picture {
        let mut open = self.sandbox.picodesk(["open", &self.link, "--headless", "--size", "400x80"]);
        open.args(["--screenshot", "shot.png", "--", "cat", file]).run().succeeded();
        self.sandbox.settle();
        Picture::load(&self.sandbox.path("shot.png"))
    }
}

fn shows_the_ideograph(picture: &Picture) -> bool {
    let inked = |y: usize| std::array::from_fn(|x| picture.at(4 + x, 4 + y) != picture.at(0, 0));
    (0..16).all(|y| inked(y) == if y == 7 { ONE } else { [false; 16] })
}

#[test]
fn only_a_character_that_needs_the_font_fetches_any_of_it() {
    let site = Site::new();
    site.show("/app/plain");
    assert_eq!(site.take_font_bytes(), 0);
    let picture = site.show("/app/wide");
    picture.keep("terminal-font");
    assert!(shows_the_ideograph(&picture));
    assert_ne!(site.take_font_bytes(), 0);
}

#[test]
fn every_publisher_has_the_same_font() {
    assert_eq!(Site::new().font(), Site::new().font());
}

#[test]
fn an_app_runs_on_without_a_font_that_it_can_not_fetch() {
    for status in [404, 503] {
        let site = Site::new();
        let paths = site.font_paths();
        site.origin.misbehave(move |request, response| {
            if paths.contains(&request.path) {
                *response = Response::plain(status, "");
            }
        });
        assert!(!shows_the_ideograph(&site.show("/app/wide")));
    }
}
