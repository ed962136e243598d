//! Fetches CPython's tests of SQLite, which Debian's package of the suite lacks, into `target/programs/cpython`.

use crate::shell::{Result, run, target};
use std::fs;
use std::process::Command;

/// Takes them from the source package of the system's Python. apt gets lists of its own, in the working folder.
const FETCH: &str = r#"
mkdir -p apt/lists/partial apt/cache
cd apt
apt-get indextargets --format '$(ORIGIN) deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Identifier: Packages' |
    sed -nE 's/^(Debian|Ubuntu) //p' | sort -u > sources.list
cat > config <<END
Dir::Etc::SourceList "$PWD/sources.list";
Dir::Etc::SourceParts "-";
Dir::State::lists "$PWD/lists";
Dir::Cache "$PWD/cache";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
APT::Sandbox::User "root";
END
apt-get --config-file config -qq update
apt-get --config-file config -qq source --download-only --tar-only "$(basename "$(readlink -f /usr/bin/python3)")"
tar -xf ./*.orig.tar.?z -C .. --no-same-owner --strip-components=3 --wildcards '*/Lib/test/test_sqlite3'
rm -r "$PWD"
"#;

pub fn fetch() -> Result {
    let folder = target().join("programs/cpython");
    if folder.join("test_sqlite3").exists() {
        return Ok(());
    }
    eprintln!("Fetching CPython's tests of SQLite");
    fs::create_dir_all(&folder)?;
    run(Command::new("sh").args(["-ec", FETCH]).current_dir(folder).stdout(std::io::stderr()))
}
