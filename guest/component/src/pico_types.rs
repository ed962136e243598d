//! `pico:app/types`

use crate::app::wit_enum;
use pico_os::Errno;
use pico_services::display;
use wasmtime::component::{ComponentType, Lift};

pub type Result<T = ()> = core::result::Result<T, Error>;

wit_enum!(Error {
    "denied" Denied,
    "not-found" NotFound,
    "invalid" Invalid,
    "too-large" TooLarge,
    "cancelled" Cancelled,
    "conflict" Conflict,
    "unsupported" Unsupported,
    "failed" Failed,
});

#[derive(ComponentType, Lift)]
#[component(record)]
pub struct Rect {
    x: u32,
    y: u32,
    width: u32,
    height: u32,
}

impl From<Errno> for Error {
    fn from(errno: Errno) -> Self {
        match errno {
            Errno::ACCES => Self::Denied,
            Errno::NOENT => Self::NotFound,
            Errno::INVAL => Self::Invalid,
            Errno::FBIG | Errno::NAMETOOLONG | Errno::NOBUFS => Self::TooLarge,
            Errno::CANCELED => Self::Cancelled,
            Errno::STALE => Self::Conflict,
            Errno::NOTSUP => Self::Unsupported,
            _ => Self::Failed,
        }
    }
}

impl From<Rect> for display::Rect {
    fn from(Rect { x, y, width, height }: Rect) -> Self {
        Self { x, y, width, height }
    }
}
