//! The web page that stands in for a link, on sites that strip `pico://` ones.

use crate::Source;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pico_names::Link;

pub fn page(source: &Source, link: &Link) -> String {
    let (title, name, link) = (escape(&source.title), link.name(), escape(&link.to_string()));
    let icon = source.icon.iter().map(|png| {
        format!(r#"<img alt="" width="96" src="data:image/png;base64,{}">"#, STANDARD.encode(png))
    });
    let icon: String = icon.collect();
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

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
