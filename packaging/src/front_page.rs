//! Finds a site's apps from its front page, for a site that has no signed list of them, as those of 0.2 don't.

use crate::layout::boot_path;
use anyhow::Result;
use pico_names::{AppName, Channel};
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

/// Where hosts serve a front page: at the folder's own URL, or, as buckets do, only under its file name.
pub const PATHS: [&str; 2] = ["", "index.html"];
/// Each name costs a request, so a page of thousands of links is read only this far.
const MAX_NAMES: usize = 200;
/// The ways in which a page names an app: by its boot block or its own page, and by its link.
const APP_NAME: [&str; 2] = [r"([\w-]+)\.(?:boot|html)\b", r"pico://[\w.-]+/([\w-]+)"];

pub struct FrontPage {
    /// Names that may be apps'. Nothing vouches for the page, so only a signed boot block shows that one is.
    pub names: Vec<AppName>,
    /// The page is the web server's listing of the site's folder, so `names` lacks no app.
    pub is_complete: bool,
}

impl FrontPage {
    /// `known` is an app that the site is known to have, which a listing of its folder must show.
    pub fn parse(bytes: &[u8], known: &AppName) -> Result<Self> {
        let text = String::from_utf8_lossy(bytes);
        let regex = Regex::builder().syntax(syntax::Config::new().unicode(false)).build_many(&APP_NAME)?;
        let mut names = Vec::new();
        for span in regex.captures_iter(text.as_ref()).filter_map(|found| found.get_group(1)) {
            let Ok(name) = text[span].parse() else { continue };
            if names.contains(&name) {
                continue;
            }
            if names.len() == MAX_NAMES {
                return Ok(Self { names, is_complete: false });
            }
            names.push(name);
        }
        // A page that someone wrote links to neither of these.
        let links_to = |path: &str| text.contains(&format!("{path}\""));
        Ok(Self { names, is_complete: links_to(&boot_path(known, &Channel::STABLE)) && links_to("packs/") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTING: &str = r#"<a href="notes.boot">notes.boot</a> <a href="packs/">packs/</a>"#;

    fn parse(page: &str) -> FrontPage {
        FrontPage::parse(page.as_bytes(), &"notes".parse().unwrap()).unwrap()
    }

    #[test]
    fn each_way_to_name_an_app_is_found_once() {
        let page =
            parse("<a href=/pico/a-1.html>a-1.html</a> b.boot <a href='pico://example.com/c#key=x'> d.png");
        let names: Vec<_> = page.names.iter().map(AppName::as_str).collect();
        assert_eq!(names, ["a-1", "b", "c"]);
    }

    #[test]
    fn listing_that_is_too_long_to_follow_is_not_complete() {
        assert!(parse(LISTING).is_complete);
        let pages: String = (0..1000).map(|number| format!(" page{number}.html")).collect();
        let page = parse(&format!("{LISTING}{pages}"));
        assert_eq!(page.names.len(), MAX_NAMES);
        assert!(!page.is_complete);
    }
}
