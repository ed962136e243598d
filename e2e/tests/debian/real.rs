//! Debian's own packages, packed and run.

use crate::image::Image;
use pico_e2e::origin::Origin;
use pico_e2e::process::{Run, eventually};
use pico_e2e::sandbox::{HOST, Sandbox};
use pico_e2e::{debian, forge};
use pico_image::{Cpu, Role};
use std::collections::HashSet;
use std::fs;

const NOWHERE: &str = "https://127.0.0.1/";
const LICENCE: &str = "usr/share/doc/bash/copyright";

#[test]
fn vim_gets_the_names_that_its_scripts_would_make() {
    let sandbox = Sandbox::default();
    debian::publish(&sandbox, "vim", &[], NOWHERE);
    let image = Image::read(&sandbox, "vim");
    assert_eq!(image.manifest.launch.arguments, ["vim"]);
    assert_eq!(image.target("etc/alternatives/vi"), Some("/usr/bin/vim.basic"));
    assert_eq!(image.target("etc/alternatives/awk"), Some("/usr/bin/mawk"));
    assert!(image.text("usr/share/doc/vim/copyright").contains("Vim"));
}

#[test]
fn programs_can_use_the_caches() {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let link = debian::publish(&sandbox, "curl", &["sh", "-c"], &origin.url);
    let run = |script: &str| sandbox.open(&link, &[script]).run().text();
    assert!(run("/sbin/ldconfig -p").contains("libcurl.so.4 (libc6,x86-64) => "));
    let root = "/usr/share/ca-certificates/mozilla/ISRG_Root_X1.crt";
    for trusted in
        ["-no-CApath -CAfile /etc/ssl/certs/ca-certificates.crt", "-no-CAfile -CApath /etc/ssl/certs"]
    {
        assert_eq!(
            run(&format!("openssl verify -no_check_time -no-CAstore {trusted} {root}")),
            format!("{root}: OK")
        );
    }
    assert!(run("LANG=de_DE.UTF-8 ls /é 2>&1 || true").contains("'/é' nicht möglich"));
}

#[test]
fn a_busy_first_visit_comes_to_map_its_files_instead_of_asking_for_each_page() {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let link = debian::publish(&sandbox, "bash", &["bash"], &origin.url);
    let image = Image::read(&sandbox, "bash");
    let length = image.manifest.required_length(image.manifest.part(Role::Files).unwrap());
    let mut shell = sandbox.open(&link, &[]).start();
    assert_eq!(shell.ask("echo ready"), "ready");
    let has_all_files = || sandbox.containers().into_iter().any(|pid| maps_a_buffer_of(pid, length));
    assert!(!has_all_files());

    sandbox.wait_until_offline();
    eventually("the files to be mapped", || {
        assert_eq!(shell.ask("ls -d /usr | sort | grep usr"), "/usr");
        has_all_files().then_some(())
    });
    assert_eq!(shell.ask("ls -d /etc | sort | grep etc"), "/etc");
}

fn maps_a_buffer_of(pid: i32, length: u64) -> bool {
    let maps = fs::read_to_string(format!("/proc/{pid}/maps")).unwrap();
    maps.lines().filter(|line| line.contains("/memfd:")).any(|line| {
        let (start, end) = line.split(' ').next().unwrap().split_once('-').unwrap();
        let [start, end] = [start, end].map(|address| u64::from_str_radix(address, 16).unwrap());
        end - start == length.next_multiple_of(4096)
    })
}

/// Packs a set with a cache of its own, which has the packages but nothing that was made from them.
fn pack_afresh(set: &str) -> Image {
    let sandbox = Sandbox::default();
    let cache = sandbox.path("cache");
    fs::create_dir(&cache).unwrap();
    for file in fs::read_dir(debian::cache()).unwrap().map(|entry| entry.unwrap()) {
        if file.path().extension().is_some_and(|extension| extension != "pico-caches") {
            std::os::unix::fs::symlink(file.path(), cache.join(file.file_name())).unwrap();
        }
    }
    debian::project(&sandbox, "app", set, &["true"], "");
    let mut pack =
        sandbox.picodesk(["pack", "app", "--fast", "--key", "key", "--host", HOST, "--out", "site"]);
    pack.env("PICODESK_PACKAGE_CACHE", cache).run().succeeded();
    Image::read(&sandbox, "app")
}

#[test]
fn caches_come_out_the_same_each_time() {
    let first = pack_afresh("curl");
    assert!(first.has("etc/ld.so.cache") && first.has("etc/ssl/certs/ca-certificates.crt"));
    assert_eq!(pack_afresh("curl").manifest.parts, first.manifest.parts);
}

#[test]
fn a_recorded_start_needs_only_its_startup_set() {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let script = format!("read -r line </{LICENCE}; echo \"$line\"");
    debian::project(&sandbox, "app", "bash", &["bash", "-c", &script], "");
    let link = debian::pack(&sandbox, "app", &origin.url, &["--record-startup"]);
    let image = Image::read(&sandbox, "app");
    assert!(!image.is_on_demand(LICENCE) && image.is_on_demand("usr/share/doc/sed/copyright"));

    // With the same chunks as the files have, one app's files serve as another's startup set.
    let startup = image.manifest.part(Role::Startup(Cpu::V2)).unwrap();
    let of_files: HashSet<_> = image.recipe.chunks.iter().map(|chunk| chunk.hash).collect();
    assert!(
        forge::recipe(&sandbox.path("site"), startup)
            .chunks
            .iter()
            .all(|chunk| of_files.contains(&chunk.hash))
    );
    assert!(startup.id.length < image.files.len() as u64 / 10);

    for pack in &image.recipe.packs {
        fs::remove_file(sandbox.path("site").join(pack.path())).unwrap();
    }
    assert_eq!(sandbox.open(&link, &[]).run().text(), image.text(LICENCE).lines().next().unwrap());
}

#[test]
fn a_repeat_launch_maps_all_but_the_on_demand_files() {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let link = debian::publish(&sandbox, "bash", &["bash"], &origin.url);
    let image = Image::read(&sandbox, "bash");
    sandbox.open(&link, &["-c", "true"]).run().succeeded();
    sandbox.picodesk(["apps", "update", &link]).run().succeeded();
    sandbox.settle();
    origin.take_log();

    let mut bash = sandbox.open(&link, &[]).start();
    assert_eq!(bash.ask("echo $((6 * 7))"), "42");
    let maps = fs::read_to_string(format!("/proc/{}/maps", sandbox.containers()[0])).unwrap();
    let offset = format!(" {:08x} ", image.range("usr/lib/x86_64-linux-gnu/libc.so.6").start);
    assert!(maps.lines().any(|line| line.contains("memfd:buffer") && line.contains(&offset)), "{maps}");
    assert_eq!(origin.take_image_bytes(), 0);

    assert_eq!(bash.ask(&format!("wc -l </{LICENCE}")), image.text(LICENCE).lines().count().to_string());
    assert!(origin.take_image_bytes() > 0);
}

#[test]
fn dev_runs_a_linux_app_again_on_each_save() {
    let sandbox = Sandbox::default();
    debian::project(&sandbox, "app", "bash", &["sh", "/app/main.sh"], "files = 'files'");
    sandbox.write("app/files/main.sh", "echo first");
    let dev = debian::picodesk(&sandbox, ["dev", "app", "--headless"]).start();
    assert_eq!(dev.line(), "first");
    sandbox.write("app/files/main.sh", "echo second");
    assert_eq!(dev.line(), "second");
}
