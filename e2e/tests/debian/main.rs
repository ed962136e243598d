//! Packing Debian's packages: from small signed repositories that the tests make, and from pinned real ones.
#![allow(clippy::unwrap_used)]

mod choosing;
mod image;
mod locking;
mod openpgp;
mod projects;
mod real;
mod repository;
mod sharing;
mod trust;
mod unpacking;
mod updates;
