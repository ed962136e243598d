//! What the compiler and the runtime agree on for a Wasm component.

use wasmtime::{Config, WasmFeatures};

/// The interface that a component must export.
pub const RUN: &str = "wasi:cli/run";
/// A component that imports this interface is graphical.
pub const CANVAS: &str = "pico:app/canvas";

/// The interfaces that the runtime provides, each with the names of its functions and its resources' methods.
pub const INTERFACES: &[(&str, &str)] = &[
    ("wasi:cli/environment", "get-arguments get-environment initial-cwd"),
    ("wasi:cli/exit", "exit exit-with-code"),
    ("wasi:cli/stdin", "get-stdin"),
    ("wasi:cli/stdout", "get-stdout"),
    ("wasi:cli/stderr", "get-stderr"),
    ("wasi:cli/terminal-input", ""),
    ("wasi:cli/terminal-output", ""),
    ("wasi:cli/terminal-stdin", "get-terminal-stdin"),
    ("wasi:cli/terminal-stdout", "get-terminal-stdout"),
    ("wasi:cli/terminal-stderr", "get-terminal-stderr"),
    ("wasi:clocks/monotonic-clock", "now resolution subscribe-duration subscribe-instant"),
    ("wasi:clocks/wall-clock", "now resolution"),
    (
        "wasi:filesystem/types",
        "advise append-via-stream create-directory-at filesystem-error-code get-flags get-type is-same-object \
         link-at metadata-hash metadata-hash-at open-at read read-directory read-directory-entry \
         read-via-stream readlink-at remove-directory-at rename-at set-size set-times set-times-at stat \
         stat-at symlink-at sync sync-data unlink-file-at write write-via-stream",
    ),
    ("wasi:filesystem/preopens", "get-directories"),
    ("wasi:io/error", "to-debug-string"),
    ("wasi:io/poll", "block poll ready"),
    (
        "wasi:io/streams",
        "blocking-flush blocking-read blocking-skip blocking-splice blocking-write-and-flush \
         blocking-write-zeroes-and-flush check-write flush read skip splice subscribe write write-zeroes",
    ),
    ("wasi:random/insecure-seed", "insecure-seed"),
    ("wasi:random/insecure", "get-insecure-random-bytes get-insecure-random-u64"),
    ("wasi:random/random", "get-random-bytes get-random-u64"),
    ("wasi:sockets/network", ""),
    ("wasi:sockets/instance-network", "instance-network"),
    ("wasi:sockets/ip-name-lookup", "resolve-addresses resolve-next-address subscribe"),
    (
        "wasi:sockets/tcp",
        "accept address-family finish-bind finish-connect finish-listen hop-limit is-listening \
         keep-alive-count keep-alive-enabled keep-alive-idle-time keep-alive-interval local-address \
         receive-buffer-size remote-address send-buffer-size set-hop-limit set-keep-alive-count \
         set-keep-alive-enabled set-keep-alive-idle-time set-keep-alive-interval set-listen-backlog-size \
         set-receive-buffer-size set-send-buffer-size shutdown start-bind start-connect start-listen \
         subscribe",
    ),
    ("wasi:sockets/tcp-create-socket", "create-tcp-socket"),
    (
        "wasi:sockets/udp",
        "address-family check-send finish-bind local-address receive receive-buffer-size remote-address send \
         send-buffer-size set-receive-buffer-size set-send-buffer-size set-unicast-hop-limit start-bind \
         stream subscribe unicast-hop-limit",
    ),
    ("wasi:sockets/udp-create-socket", "create-udp-socket"),
    ("pico:app/types", ""),
    ("pico:app/canvas", "lock-pointer open present set-scancodes subscribe wait-for-events"),
    (
        "pico:app/tab",
        "close-frame language move-frame open-frame set-caret set-cursor set-title set-unsaved time-zone",
    ),
    ("pico:app/links", "accept current find follow open set-current"),
    ("pico:app/clipboard", "read write"),
    ("pico:app/documents", "choose granted read write"),
    ("pico:app/audio", "play"),
    ("pico:app/keys", "app-key attest"),
    ("pico:app/snapshots", "resume-count startup-done"),
    ("pico:app/terminal", "get-size set-mode take-resize"),
];

/// Returns the version of an interface that the runtime has. It serves any that differs only in its last number.
pub fn version_of(interface: &str) -> &'static str {
    if interface.starts_with("wasi:") { "0.2.12" } else { "0.1.0" }
}

pub fn config() -> wasmtime::Result<Config> {
    let mut config = crate::config()?;
    config.wasm_features(WasmFeatures::COMPONENT_MODEL, true);
    Ok(config)
}
