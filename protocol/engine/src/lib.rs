//! The Wasmtime settings that the compiler and the runtime must share.
//!
//! Nothing is left to a default that a Cargo feature could change, since the two are built with different ones.
#![no_std]

pub mod components;
pub mod lines;
pub mod threads;

use wasmtime::{Collector, Config, WasmFeatures};

/// The most stack that Wasm code may use, as under `wasmtime run`.
pub const WASM_STACK: usize = 512 << 10;

/// The functions that the runtime provides, by module.
pub const IMPORTS: [(&str, &str); 2] = [
    (
        "pico",
        "canvas_open canvas_present event_wait event_descriptor host_look_up tcp_connect tcp_listen udp_bind \
         udp_send udp_receive socket_peer socket_port buffer_seal app_find app_link link_open link_follow \
         grant_path link_accept link_get link_set title_set cursor_set caret_set frame_open frame_move frame_close \
         clipboard_read clipboard_write document_choose document_list document_read document_write audio_play \
         app_key attest startup_done resume_count child_prepare child_start child_wait child_cancel child_input \
         child_output unsaved_set time_zone_get language_get scancodes_set pointer_lock canvas_blit canvas_wait \
         terminal_mode_set terminal_size_get terminal_resize_take socket_timeout_set host_try_look_up \
         tcp_listen_private udp_bind_private clipboard_read_as clipboard_write_as edit_menu_show print \
         accessibility_set file_fetch",
    ),
    (
        "wasi_snapshot_preview1",
        "args_get args_sizes_get environ_get environ_sizes_get clock_res_get clock_time_get fd_advise \
         fd_allocate fd_close fd_datasync fd_fdstat_get fd_fdstat_set_flags fd_fdstat_set_rights \
         fd_filestat_get fd_filestat_set_size fd_filestat_set_times fd_pread fd_prestat_get \
         fd_prestat_dir_name fd_pwrite fd_read fd_readdir fd_renumber fd_seek fd_sync fd_tell fd_write \
         path_create_directory path_filestat_get path_filestat_set_times path_link path_open path_readlink \
         path_remove_directory path_rename path_symlink path_unlink_file poll_oneoff proc_exit proc_raise \
         sched_yield random_get sock_accept sock_recv sock_send sock_shutdown",
    ),
];

pub fn config() -> wasmtime::Result<Config> {
    let mut config = Config::new();
    config
        .target("x86_64-unknown-linux-gnu")?
        .wasm_features(WasmFeatures::all(), false)
        .wasm_features(WasmFeatures::WASM3.difference(WasmFeatures::THREADS), true)
        .collector(Collector::DeferredReferenceCounting)
        .concurrency_support(false)
        .max_wasm_stack(WASM_STACK)
        // Guard pages in place of bounds checks, and initial memory mapped in place of copied.
        .signals_based_traps(true)
        .memory_reservation(4 << 30)
        .memory_guard_size(32 << 20)
        .memory_init_cow(true)
        // Backtraces name functions without these, and they would be a third of the download.
        .generate_address_map(false)
        .native_unwind_info(false);
    Ok(config)
}
