//! The demo's first build selects this package, but doesn't compile it. Cargo then gives each library the features that
//! it has in the whole build, so the whole build needn't compile those libraries again.
