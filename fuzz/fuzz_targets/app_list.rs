#![no_main]
include!("../wrapper.rs");
