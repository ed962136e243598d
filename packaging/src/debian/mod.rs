//! Makes a Linux app's root from Debian's packages; `docs/debian.md` is the manual.
//!
//! | Step | Modules |
//! |---|---|
//! | Find the repositories | `settings`, `apt` |
//! | Fetch their signed lists of packages | `mirror`, `signature`, `index` |
//! | Choose packages, and pin them | `catalogue`, `choice`, `resolve`, `lock` |
//! | Fetch the packages into the cache | `package`, `store` |
//! | Put their files in one tree | `archive`, `install`, `script` |
//! | Make the caches that their scripts would | `caches` |
//!
//! `workshop` takes the first four steps, and `assembly` the rest. No code of a package runs outside a container.

mod apt;
mod archive;
mod assembly;
mod caches;
mod catalogue;
mod choice;
mod control;
mod desktop;
mod index;
mod install;
mod lock;
mod mirror;
mod package;
mod programs;
mod project;
mod resolve;
mod script;
mod settings;
mod signature;
mod store;
mod version;
mod workshop;

pub use assembly::PackageSource;
pub(crate) use assembly::assemble;
pub use project::Project;
pub use settings::Settings;
pub use workshop::{Job, Locking, Workshop};
