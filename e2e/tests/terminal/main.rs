//! Full-screen programs, on the user's own terminal and on the canvas.
#![allow(clippy::unwrap_used)]

mod editor;
mod font;
mod headless;
mod tmux;
mod window;

#[test]
fn the_users_terminal_is_restored_under_kvm() {
    pico_e2e::sandbox::repeat_under_kvm(&["headless::control_z"], &[]);
}
