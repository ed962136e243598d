//! Wasmtime depends on `memfd` on Linux, and uses it only with `std`. The real crate would link `std` in.
#![no_std]
