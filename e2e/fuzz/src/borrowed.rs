//! Files of crates that link Wasmtime, compiled here as they are, so that a sanitizer's build needs none of it.
#![allow(dead_code)]

#[path = "../../../packaging/src/app_list.rs"]
pub mod app_list;
#[path = "../../../packaging/src/delta.rs"]
pub mod delta;
#[path = "../../../packaging/src/key.rs"]
pub mod key;
#[path = "../../../packaging/src/text_file.rs"]
pub mod text_file;
