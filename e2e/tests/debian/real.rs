//! Debian's own packages.

use crate::image::Image;
use pico_e2e::debian;
use pico_e2e::sandbox::Sandbox;

#[test]
fn vim_gets_what_its_scripts_would_make() {
    let sandbox = Sandbox::default();
    debian::publish(&sandbox, "vim", &[], "https://127.0.0.1/");
    let image = Image::read(&sandbox, "vim");
    assert_eq!(image.manifest.launch.arguments, ["vim"]);
    assert_eq!(image.target("etc/alternatives/vi"), Some("/usr/bin/vim.basic"));
    assert_eq!(image.target("etc/alternatives/awk"), Some("/usr/bin/mawk"));
    assert_eq!(image.target("usr/bin/sh"), Some("dash"));
    assert!(image.text("usr/share/doc/vim/copyright").contains("Vim"));
}
