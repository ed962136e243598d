//! The `picodesk` command.

// With the unwinder linked in, there is one shared library less to load, which is a tenth of this program's start.
#[link(name = "gcc_eh", kind = "static")]
unsafe extern "C" {}

fn main() -> std::process::ExitCode {
    pico_cli::main()
}
