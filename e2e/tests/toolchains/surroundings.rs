//! The working folder and the home of a module whose library is WASI's C library.

use crate::{Site, run};
use pico_e2e::app;
use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;

#[test]
fn a_relative_path_starts_from_the_publishers_working_folder() {
    let site = Site::new(&app("probe"), "cwd = '/data/made/here'");
    site.open(&["write", "note", "kept"]).run().succeeded();
    for (path, contents) in [("./note", "kept"), ("/data/made/here/note", "kept"), ("/app/greeting", "hello")]
    {
        assert_eq!(site.open(&["read", path]).run().text(), contents, "{path}");
    }
}

#[test]
fn the_working_folder_may_be_within_a_shared_one() {
    let sandbox = Sandbox::default();
    sandbox.write("shared/inner/note", "found");
    let options = ["--dir", "shared::/work", "--env", "PWD=/work/inner", "read", "note"];
    assert_eq!(run(&sandbox, &app("probe"), &options).run().text(), "found");
}

#[test]
fn home_is_data_unless_the_publisher_sets_it() {
    for (settings, home) in [("", "/data"), ("env = { HOME = '/tmp' }", "/tmp")] {
        let variables = Site::new(&app("probe"), settings).open(&["env"]).run().text();
        assert!(variables.contains(&format!(r#"("HOME", "{home}")"#)), "{variables}");
        assert_eq!(variables.matches("HOME").count(), 1, "{variables}");
    }
}
