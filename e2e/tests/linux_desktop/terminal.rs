//! `xterm`, and what the commands that are typed in it can do.

use crate::desk::Desk;
use crate::launch::{self, expect_file};
use pico_e2e::process::{eventually, wakings};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

/// Types a command in a terminal whose working folder is the granted `shared`.
fn run(desk: &Desk, command: &str) {
    desk.write("shared/script", command);
    launch::open(desk, ["--dir", "shared"]);
    desk.expect_title("Terminal");
    desk.type_text("cd shared; . ./script\n");
}

#[test]
fn an_app_gets_the_windows_shortcuts() {
    let desk = launch::desk_with("desktop");
    run(&desk, "stty raw; printf ready >state; head -c 5 >keys");
    expect_file(&desk, "shared/state", "ready");
    desk.keys("ctrl+t ctrl+w ctrl+r ctrl+l ctrl+q");
    expect_file(&desk, "shared/keys", "\x14\x17\x12\x0c\x11");
}

#[test]
fn a_second_tab_has_settings_of_its_own_and_can_save_nothing_else_in_its_home() {
    let desk = launch::desk_with("desktop");
    run(&desk, "mkdir -p ~/.config; printf first >~/.config/setting; printf ready >state");
    expect_file(&desk, "shared/state", "ready");

    let script = "printf second >~/.config/setting; printf cached >~/.cache/entry
        printf lost >~/document || printf refused >~/.cache/outcome
        test -d ~ && (cat ~/.config/setting ~/.cache/entry ~/.cache/outcome; echo; ls ~) >state";
    desk.write("other/script", script);
    launch::open(&desk, ["--dir", "other"]);
    desk.reader.find("Another tab has its data: settings won't last");
    desk.type_text("cd ~/other; . ./script\n");
    expect_file(&desk, "other/state", "secondcachedrefused\nother\n");

    desk.keys("ctrl+Tab");
    desk.reader.find("Has your files: shared");
    desk.type_text("cat ~/.config/setting >state\n");
    expect_file(&desk, "shared/state", "first");
}

#[test]
fn a_link_that_an_app_opens_goes_to_the_users_browser() {
    let desk = launch::desk_with("desktop");
    let browser = desk.write("bin/xdg-open", "#!/bin/sh\nprintf %s \"$1\" >opened\n");
    fs::set_permissions(browser, fs::Permissions::from_mode(0o755)).unwrap();
    run(&desk, "printf ready >state; read line; xdg-open 'https://demo.test/help?a=1&b'");
    expect_file(&desk, "shared/state", "ready");
    desk.keys("Return");
    expect_file(&desk, "opened", "https://demo.test/help?a=1&b");
}

#[test]
fn sound_that_an_app_plays_through_alsa_reaches_the_speakers() {
    const SAMPLE: [u8; 2] = 2000i16.to_le_bytes();
    const FRAMES: usize = 24_000;
    let desk = launch::desk_with("desktop");
    desk.write("user/.asoundrc", "pcm.!default { type file; slave.pcm null; file heard; format raw }");
    // It is mono, so ALSA must convert it. The silence pushes the tone through each buffer on the way.
    desk.write("shared/tone", [SAMPLE.repeat(FRAMES), vec![0; 2 * FRAMES]].concat());
    run(&desk, "aplay -f S16_LE -r 48000 -c 1 tone");
    eventually("the whole tone, in stereo", || {
        let heard = fs::read(desk.path("heard")).ok()?;
        (heard.chunks(2).filter(|sample| *sample == SAMPLE).count() == 2 * FRAMES).then_some(())
    });
}

#[test]
fn an_idle_app_never_wakes() {
    let desk = launch::desk_with("desktop");
    run(&desk, "printf ready >state");
    expect_file(&desk, "shared/state", "ready");
    let container = desk.containers()[0];
    eventually("two seconds of sleep", || {
        let before = wakings(container);
        std::thread::sleep(Duration::from_secs(2));
        (wakings(container) == before).then_some(())
    });
}

#[test]
fn a_pdf_that_is_given_to_lp_reaches_the_desktop() {
    let desk = launch::desk_with("desktop");
    let viewer = desk.write("bin/xdg-open", "#!/bin/sh\ncp \"$1\" viewed\n");
    fs::set_permissions(viewer, fs::Permissions::from_mode(0o755)).unwrap();
    run(&desk, "printf %%PDF-1.4 >page.pdf; lp -n 2 page.pdf");
    desk.reader.press("Print…");
    expect_file(&desk, "viewed", "%PDF-1.4");
}

#[test]
fn a_revoked_folder_leaves_the_apps_home() {
    let desk = launch::desk_with("desktop");
    run(
        &desk,
        "printf ready >state; cd; read line; ls >/tmp/names; printf '\\033]0;has %s.\\007' \"$(cat /tmp/names)\"",
    );
    expect_file(&desk, "shared/state", "ready");
    desk.reader.press("Has your files: shared");
    desk.reader.press("Revoke");
    desk.reader.find("It has none of your files");
    desk.keys("Escape Return");
    desk.expect_title("has .");
}
