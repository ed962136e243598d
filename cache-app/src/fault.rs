//! Why the cache can't give something.

#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    /// It may pass, so a running app waits.
    #[error("{0}")]
    Trouble(String),
    /// The origin has answered, wrongly.
    #[error("{0}")]
    Wrong(String),
}

pub type Result<T = ()> = std::result::Result<T, Fault>;

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Trouble(format!("the cache can't use its disk: {error}"))
    }
}

impl From<pico_abi::Error> for Fault {
    fn from(error: pico_abi::Error) -> Self {
        Self::Trouble(format!("the cache can't make a buffer: {error}"))
    }
}
