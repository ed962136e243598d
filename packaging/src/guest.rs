//! The code that goes into every image, as `build.rs` made it.

use anyhow::{Result, ensure};
use pico_image::{Head, PartId, RuntimeLayout};

/// The error for whatever needs the feature `whole`, in a build that lacks it.
pub const NOT_WHOLE: &str = "this is the demo's first build of Picodesk, which can't do that\nRun `cargo build --release` for a whole one.";

/// A program of the guest workspace.
struct Program {
    memory: &'static [u8],
    /// Its entry, the offset of its data, and its size in memory.
    layout: [u32; 3],
}

macro_rules! program {
    ($name:literal) => {
        Program {
            memory: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".bin")),
            layout: include!(concat!(env!("OUT_DIR"), "/", $name, ".rs")),
        }
    };
}

static BOOT: Program = program!("boot");
static WASM: Program = program!("runtime");
#[cfg(feature = "whole")]
static COMPONENT: Program = program!("component-runtime");
#[cfg(feature = "whole")]
static LINUX: Program = program!("linux-runtime");
#[cfg(not(feature = "whole"))]
static LEFT_OUT: Program = Program { memory: &[], layout: [0; 3] };

/// What runs an image's program. An image holds one, so that no app downloads what it doesn't use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    Wasm,
    Component,
    Linux,
}

impl Runtime {
    /// The runtime for a Wasm file. It looks only at the first bytes.
    pub fn for_wasm(wasm: &[u8]) -> Self {
        if wasmparser::Parser::is_component(wasm) { Self::Component } else { Self::Wasm }
    }

    /// The runtime's part.
    pub fn bytes(self) -> &'static [u8] {
        self.program().memory
    }

    pub(crate) fn head(self, runtime: PartId, local: bool) -> Result<Head> {
        ensure!(!self.bytes().is_empty(), NOT_WHOLE);
        Ok(Head { runtime, layout: self.layout(), local })
    }

    /// The oldest version of the kernel's interface that has all that an image's runtime needs.
    pub(crate) fn interface_of(head: &Head) -> u16 {
        if head.layout == Self::Linux.layout() { 2 } else { 1 }
    }

    fn layout(self) -> RuntimeLayout {
        let [entry, data_offset, memory_size] = self.program().layout;
        RuntimeLayout { entry, data_offset, memory_size }
    }

    fn program(self) -> &'static Program {
        match self {
            Self::Wasm => &WASM,
            #[cfg(feature = "whole")]
            Self::Component => &COMPONENT,
            #[cfg(feature = "whole")]
            Self::Linux => &LINUX,
            #[cfg(not(feature = "whole"))]
            Self::Component | Self::Linux => &LEFT_OUT,
        }
    }
}

/// The boot block's code, with its zeroed memory spelled out, and its entry.
pub fn boot_code() -> (Vec<u8>, u32) {
    let [entry, _, size] = BOOT.layout;
    let mut code = BOOT.memory.to_vec();
    code.resize(size as usize, 0);
    (code, entry)
}
