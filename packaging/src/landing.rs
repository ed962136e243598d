//! The web page that stands in for a link, on sites that strip `pico://` ones.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pico_names::Link;
use serde::{Deserialize, Serialize};

const ICON_START: &str = r#"<img alt="" width="96" src="data:image/png;base64,"#;
const SEAL_START: &str = "<!-- Picodesk replaces this page with each release, unless it has been edited. ";
const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">"#;
const STYLE: &str = "<style>
body { font: 1.1rem/1.5 system-ui, sans-serif; max-width: 36rem; margin: 10vh auto; padding: 1rem; text-align: center }
h1, p, li { overflow-wrap: anywhere }
.open { display: inline-block; padding: .6rem 2.5rem; border-radius: .5rem; background: #1a5fb4; color: #fff; text-decoration: none }
.facts { opacity: .75 }
details { margin: 1rem 0; text-align: left; font-size: 1rem }
summary { cursor: pointer; font-weight: 600 }
</style>";

/// What a page says of one release. The site keeps it as JSON, so that a rollback can put that page back.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Page {
    pub title: String,
    /// A PNG file, in base64.
    pub icon: Option<String>,
    pub version: Option<String>,
    pub description: Option<String>,
    /// The bytes of a first download.
    pub size: u64,
    /// Where a visitor can get Picodesk.
    pub install_url: Option<String>,
    /// What the app was built from, for the licences that ask a publisher to say.
    pub sources: Vec<PageSource>,
}

#[derive(Serialize, Deserialize)]
pub struct PageSource {
    pub name: String,
    pub version: String,
    pub url: Option<String>,
}

impl Page {
    /// The last line is a hash of the rest, by which [`link_if_unedited`] knows the page.
    pub fn render(&self, link: &Link) -> String {
        let title = escape(&self.title);
        let icon =
            self.icon.as_deref().map(|png| format!(r#"{ICON_START}{}">"#, escape(png))).unwrap_or_default();
        let description =
            self.description.as_deref().map(|text| format!("<p>{}</p>", escape(text))).unwrap_or_default();
        let mut facts = vec![link.name()];
        facts.extend(self.version.as_deref().map(|version| format!("version {}", escape(version))));
        facts.push(format!("{:.1} MB to download", (self.size as f64 / 1e6).max(0.1)));
        let facts = facts.join(" · ");
        let link = escape(&link.to_string());
        let installing = self.installing();
        let sources = self.sources();
        let body = format!(
            r#"{HEAD}
<title>{title}</title>
{STYLE}
{icon}
<h1>{title}</h1>
{description}
<p class="facts">{facts}</p>
<p><a class="open" href="{link}">Open</a></p>
<details open>
<summary>If nothing opens</summary>
<p>This app runs in Picodesk, for x86-64 Linux, in a container of its own.</p>
<ol>
{installing}
<li>Press Open again, or paste this into Picodesk's address bar: <code>{link}</code></li>
</ol>
</details>
{sources}
</html>
"#
        );
        // A lone carriage return would not survive the change of line ends that `link_if_unedited` allows for.
        let body = body.replace('\r', "");
        format!("{body}{}", seal(&body))
    }

    fn installing(&self) -> String {
        let getting = match &self.install_url {
            Some(url) => format!(r#"<a href="{}">Download Picodesk</a>."#, escape(url)),
            None => {
                "Get Picodesk's packages. In its source folder, <code>cargo xtask dist</code> makes them."
                    .into()
            }
        };
        format!(
            "<li>{getting}</li>\n<li>On Debian or Ubuntu, run <code>sudo apt install ./picodesk_*.deb</code>. \
             With no root, unpack the tarball and run its <code>./install</code>.</li>"
        )
    }

    fn sources(&self) -> String {
        if self.sources.is_empty() {
            return String::new();
        }
        let item = |source: &PageSource| {
            let name = escape(&format!("{} {}", source.name, source.version));
            match source.url.as_deref().filter(|url| url.starts_with("https://")) {
                Some(url) => format!("<li><a href=\"{}\">{name}</a></li>\n", escape(url)),
                None => format!("<li>{name}</li>\n"),
            }
        };
        let items: String = self.sources.iter().map(item).collect();
        format!(
            "<details>\n<summary>Sources</summary>\n<p>The app is built from these source packages, each under its \
             own licence.</p>\n<ul>\n{items}</ul>\n</details>"
        )
    }
}

pub fn encode_icon(png: &[u8]) -> String {
    STANDARD.encode(png)
}

fn seal(body: &str) -> String {
    format!("{SEAL_START}{} -->\n", &blake3::hash(body.as_bytes()).to_hex()[..32])
}

/// The page that Picodesk wrote before pages had a seal. Only its shape shows that it is Picodesk's.
fn unsealed_page(title: &str, icon: Option<&str>, link: &Link) -> String {
    let title = escape(title);
    let icon = icon.map(|png| format!(r#"{ICON_START}{png}">"#)).unwrap_or_default();
    let name = link.name();
    let link = escape(&link.to_string());
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{title}</title>
<style>
body {{ font: 1.1rem/1.5 system-ui, sans-serif; max-width: 34rem; margin: 15vh auto; padding: 1rem; text-align: center }}
a {{ display: inline-block; padding: .6rem 2.5rem; border-radius: .5rem; background: #1a5fb4; color: #fff; text-decoration: none }}
code {{ overflow-wrap: anywhere }}
</style>
{icon}
<h1>{title}</h1>
<p>{name}</p>
<p><a href="{link}">Open</a></p>
<p>This app runs in Picodesk, for Linux. If nothing opens, install its <code>.deb</code> or its tarball, then press Open
again, or paste this into its address bar:</p>
<p><code>{link}</code></p>
</html>
"#
    )
}

/// The link that a page's Open button leads to, even if the page has been edited.
pub fn link_in(bytes: &[u8]) -> Option<Link> {
    let text = String::from_utf8_lossy(bytes);
    unescape(between(&text, r#"href="pico://"#, "\"")?).parse().ok()
}

/// A page's icon, in base64.
pub fn icon_in(page: &str) -> Option<&str> {
    between(page, ICON_START, "\"")
}

/// A page's link, if the page is just as Picodesk wrote it. A page that someone has edited is theirs.
pub fn link_if_unedited(bytes: &[u8]) -> Option<Link> {
    let link = link_in(bytes)?;
    // Git may have changed the line ends.
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    if let Some(start) = text.rfind(SEAL_START) {
        return (seal(&text[..start]) == text[start..]).then_some(link);
    }
    let title = between(&text, "<title>", "</title>")?;
    (unsealed_page(&unescape(title), icon_in(&text), &link) == text).then_some(link)
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(start)?;
    rest.split_once(end).map(|(inside, _)| inside)
}

fn unescape(text: &str) -> String {
    text.replace("&quot;", "\"").replace("&gt;", ">").replace("&lt;", "<").replace("&amp;", "&")
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_package_is_text_that_links_only_to_the_web() {
        let source = |name: &str, url: &str| PageSource {
            name: name.into(),
            version: "1".into(),
            url: Some(url.into()),
        };
        let sources = vec![source("vim", "https://a.test/vim/"), source("<b>", "javascript:run()")];
        let page = Page { sources, ..Page::default() }.render(&"pico://a.test/app".parse().unwrap());
        assert!(page.contains(r#"<li><a href="https://a.test/vim/">vim 1</a></li>"#), "{page}");
        assert!(page.contains("<li>&lt;b&gt; 1</li>"), "{page}");
    }
}
