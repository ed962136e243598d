//! The command line. Its help, its completions and the manual all come from here.

use bytesize::ByteSize;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use pico_names::{AppName, Channel, Host, Link, Origin};
use pico_profile::Choice;
use pico_profile::Network;
use pico_profile::known::NETWORKS;
use pico_services::display::{MAX_SIDE, Size};
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

/// Opens apps from pico:// links, each in a container of its own. With no command, opens the window.
#[derive(Parser)]
#[command(name = "picodesk", version, args_override_self = true)]
pub struct Cli {
    #[command(flatten)]
    pub options: Options,
    #[command(subcommand)]
    pub command: Option<Command>,
}

// What `picodesk` itself does. Building the parser for every command would take a tenth of a launch.
#[derive(Parser)]
#[command(name = "picodesk", args_override_self = true)]
pub struct QuickCli {
    #[command(flatten)]
    pub options: Options,
    #[command(subcommand)]
    pub command: Option<QuickCommand>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum QuickCommand {
    Open(Open),
    Run(Run),
}

#[derive(Args)]
pub struct Options {
    /// Read settings from this file
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// How apps are walled in [default: auto]
    #[arg(long, global = true, ignore_case = true, value_parser = isolation())]
    pub isolation: Option<Choice>,
    /// Print results as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Don't ask before removing, replacing or trusting
    #[arg(long, global = true)]
    pub yes: bool,
    /// Read the passphrase from this file's first line
    #[arg(long, global = true, value_name = "FILE")]
    pub passphrase_file: Option<PathBuf>,
    /// Show the app in a window of its own, with only its label above it
    #[arg(long, global = true)]
    pub own_window: bool,
    /// Show this link and return, as the desktop does when one is clicked; with a file, have the app open that
    #[arg(last = true, num_args = 1..=2, value_names = ["LINK", "FILE"])]
    pub clicked: Vec<OsString>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Open a link
    Open(Open),
    /// End an app in the running shell
    Close { link: Link },
    /// Run a local Wasm or Linux program in a container
    Run(Run),
    /// The apps that this profile knows
    #[command(subcommand)]
    Apps(Apps),
    /// The downloaded images
    #[command(subcommand)]
    Cache(Cache),
    /// Move this profile to another machine
    #[command(subcommand)]
    Profile(Profile),
    /// Move one app, running or not, with its data
    #[command(subcommand)]
    Capsule(Capsule),
    /// Check this machine, or a deployment
    Doctor { link: Option<Link> },
    /// Print the warnings and errors that this profile has logged, or those about one app
    Logs { link: Option<Link> },
    /// Make a new app's project, with a copy of the SDK
    New {
        /// Its folder, whose last part is the app's name
        #[arg(value_name = "NAME")]
        folder: PathBuf,
        #[arg(long, default_value = "canvas", ignore_case = true)]
        template: Template,
        /// Pack this package of Debian's, in place of a program of your own
        #[arg(long, value_name = "PACKAGE", conflicts_with = "template")]
        debian: Option<String>,
    },
    /// Pin a Linux app's packages in pico.lock, and fetch them
    Lock {
        #[arg(default_value = ".")]
        folder: PathBuf,
        /// Move to the newest packages
        #[arg(long)]
        update: bool,
    },
    /// Build a project and run it, again on each save, showing its output and backtraces
    Dev {
        #[arg(default_value = ".")]
        folder: PathBuf,
        /// Use no window, as when there is no display
        #[arg(long)]
        headless: bool,
        /// The app's arguments, with no window
        #[arg(last = true)]
        arguments: Vec<OsString>,
    },
    /// Compile C for an app; it takes Clang's options
    #[command(disable_help_flag = true)]
    Cc(Passed),
    /// Compile C++ for an app; it takes Clang's options
    #[command(name = "c++", disable_help_flag = true)]
    Cxx(Passed),
    /// Print the options for building an app on SDL 2: --cflags, --libs or --prefix
    #[command(disable_help_flag = true)]
    Sdl2Config(Passed),
    /// Make a publisher key
    Keygen {
        #[arg(value_name = "KEYFILE")]
        file: PathBuf,
        /// Make this key's successor, which keeps its apps' identity
        #[arg(long, value_name = "OLDKEY")]
        replaces: Option<PathBuf>,
    },
    /// Add an app, or its next release, to a static site
    Pack(Pack),
    /// Print the TXT record that names a publisher
    DnsRecord {
        #[command(flatten)]
        key: KeyFile,
        #[arg(long)]
        host: Host,
        /// Where the site is served [default: https://HOST/pico/]
        #[arg(long, value_name = "URL")]
        origin: Option<Origin>,
    },
    /// Serve a site on loopback, with a signed DNS zone, for development
    Serve {
        site: PathBuf,
        #[command(flatten)]
        key: KeyFile,
        #[arg(long)]
        host: Host,
        /// Where to write a config that trusts this server
        #[arg(long, value_name = "FILE")]
        config_out: PathBuf,
    },
    /// Upload what is new in a site to a folder or an s3:// bucket
    Publish {
        site: PathBuf,
        #[arg(value_name = "DEST")]
        destination: String,
    },
    /// List an app's releases in a site
    Releases { site: PathBuf, app: AppName },
    /// Make a new release with an earlier one's contents, with no rebuild
    Rollback {
        #[command(flatten)]
        app: SiteApp,
        /// The release to go back to
        #[arg(long, value_name = "NUMBER")]
        to: u64,
    },
    /// Put a channel's release on `stable`
    Promote {
        #[command(flatten)]
        app: SiteApp,
        number: u64,
    },
    /// Mark a release as one that no client should start again, once it has another
    Withdraw {
        #[command(flatten)]
        app: SiteApp,
        number: u64,
    },
    /// Print a shell's completions for this command
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    #[command(hide = true)]
    Manual { folder: PathBuf },
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Template {
    /// Rust, drawing its own pixels
    Canvas,
    /// Rust, with egui's widgets
    Egui,
    /// C, built with `zig cc`
    C,
    /// C on SDL 2, built with `picodesk cc`
    Sdl,
}

/// Arguments for another program.
#[derive(Args)]
pub struct Passed {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub arguments: Vec<OsString>,
}

#[derive(Args)]
pub struct Open {
    /// Such as pico://example.com/notes
    #[arg(value_name = "LINK")]
    pub link: Link,
    /// Return once the app's first frame is on screen, or it has ended
    #[arg(long)]
    pub wait: bool,
    /// Use no window: the app's streams and exit status are this command's
    #[arg(long)]
    pub headless: bool,
    /// Save the canvas as a PNG file once the app has drawn and gone idle
    #[arg(long, value_name = "OUT.png", requires = "headless")]
    pub screenshot: Option<PathBuf>,
    /// The size of the canvas with no window
    #[arg(long, value_name = "WxH", default_value = "1280x800", value_parser = size)]
    pub size: Size,
    /// Grant a folder, which appears in the app's home, /data, or else at GUEST
    #[arg(long, value_name = "HOST[::GUEST]")]
    pub dir: Vec<OsString>,
    /// Grant a folder for reading only
    #[arg(long, value_name = "HOST[::GUEST]")]
    pub dir_ro: Vec<OsString>,
    /// Grant one file, and tell the app to open it
    #[arg(long, value_name = "PATH")]
    pub file: Option<PathBuf>,
    /// The app's arguments
    #[arg(last = true, requires = "headless")]
    pub arguments: Vec<OsString>,
}

#[derive(Args)]
pub struct Run {
    /// A Wasm file, an x86-64 Linux program, or a script that starts with #!
    pub program: PathBuf,
    /// Give a Linux program this folder as `/`, read-only, in place of this machine's programs and libraries
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// Share a folder, under the name GUEST if given
    #[arg(long, value_name = "HOST[::GUEST]")]
    pub dir: Vec<OsString>,
    /// Share a folder for reading only
    #[arg(long, value_name = "HOST[::GUEST]")]
    pub dir_ro: Vec<OsString>,
    /// Set a variable; with no value, pass this command's own
    #[arg(long, value_name = "NAME[=VALUE]")]
    pub env: Vec<OsString>,
    /// Let it reach the Internet; with --net=local, this computer and private networks too
    #[arg(long, value_name = "REACH", value_parser = network(), ignore_case = true, require_equals = true)]
    #[arg(num_args = 0..=1, default_value = "off", default_missing_value = "internet")]
    pub net: Network,
    /// End it if it uses more memory than this, such as 512MiB
    #[arg(long, value_name = "SIZE")]
    pub memory: Option<ByteSize>,
    /// End it after this long, with status 124
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// The program's arguments; put `--` first if the first starts with a dash
    #[arg(trailing_var_arg = true)]
    pub arguments: Vec<OsString>,
}

#[derive(Subcommand)]
pub enum Apps {
    /// List known apps, with release, size and offline state
    List,
    /// List the apps that a site offers
    On {
        /// Such as example.com
        site: Link,
    },
    /// Forget an app, and erase its data
    Remove { link: Link },
    /// Set what an app may reach, or show it
    Network {
        link: Link,
        /// `local` is the Internet, this computer and private networks
        #[arg(value_parser = network(), ignore_case = true)]
        reach: Option<Network>,
    },
    /// List the files that an app has been granted
    Files {
        link: Link,
        /// Take away the one with this number first
        #[arg(long, value_name = "NUMBER")]
        revoke: Option<u32>,
    },
    /// Check for a new release now, and fetch it
    Update { link: Link },
    /// Set the channel that an app's releases come from, or show it
    Channel {
        link: Link,
        /// The default is `stable`
        #[arg(value_name = "NAME")]
        channel: Option<Channel>,
    },
    /// Accept that an app's publisher has changed
    Trust { link: Link },
    /// Copy an app's /data into a new or empty folder
    Export {
        link: Link,
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Copy a folder's contents into an app's /data
    Import {
        link: Link,
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Accept an older state of an app's data, as after restoring a backup
    Recover { link: Link },
}

#[derive(Subcommand)]
pub enum Capsule {
    /// Save an app's data, and its live state if it runs or is suspended, under a passphrase
    Save {
        link: Link,
        #[arg(value_name = "OUT")]
        file: PathBuf,
        /// Store only what has changed since this capsule
        #[arg(long, value_name = "CAPSULE")]
        base: Option<PathBuf>,
    },
    /// Make a capsule this profile's copy of its app. Its bases must be in the same folder
    Load {
        #[arg(value_name = "IN")]
        file: PathBuf,
    },
}

#[derive(Subcommand)]
pub enum Profile {
    /// Save all but the cache in one file, under a passphrase
    Export {
        #[arg(value_name = "OUT")]
        file: PathBuf,
    },
    /// Make a saved profile this one
    Import {
        #[arg(value_name = "IN")]
        file: PathBuf,
    },
}

#[derive(Subcommand)]
pub enum Cache {
    /// Say how much is stored, and how much sharing saves
    Stats,
    /// Check every chunk, and drop those that are damaged
    Verify,
    /// Drop all but running apps and those kept for offline use
    Prune,
    /// Fetch all of an app, and keep it for offline use
    Fetch { link: Link },
}

#[derive(Args)]
pub struct KeyFile {
    /// The publisher's key [default: the one in PICODESK_KEY]
    #[arg(long, value_name = "KEYFILE", required = std::env::var_os("PICODESK_KEY").is_none())]
    pub key: Option<PathBuf>,
}

/// An app in a site, and the key that may change its releases.
#[derive(Args)]
pub struct SiteApp {
    pub site: PathBuf,
    pub app: AppName,
    #[command(flatten)]
    pub key: KeyFile,
    /// First copy the live site at this URL into SITE
    #[arg(long, value_name = "URL")]
    pub previous: Option<Origin>,
    /// Carry over this app too, from a live site that has no list of its apps; give it again for more
    #[arg(long, value_name = "APP", requires = "previous")]
    pub also: Vec<AppName>,
}

#[derive(Args)]
pub struct Pack {
    /// A .wasm file, or a folder with pico.toml
    pub source: PathBuf,
    /// The publisher's key [default: the one in PICODESK_KEY]
    #[arg(long, value_name = "KEYFILE")]
    pub key: Option<PathBuf>,
    /// A domain that may name the app; give it again for more [default: pico.toml's, or the last release's]
    #[arg(long)]
    pub host: Vec<Host>,
    /// The site's folder
    #[arg(long, value_name = "SITE", required_unless_present = "list")]
    pub out: Option<PathBuf>,
    /// Print each file that would be published, with its size, and write nothing
    #[arg(long)]
    pub list: bool,
    /// The app's name, in place of the source's
    #[arg(long)]
    pub name: Option<AppName>,
    /// Where the site is served, for the link that carries the key [default: pico.toml's, or the last release's]
    #[arg(long, value_name = "URL")]
    pub origin: Option<Origin>,
    /// Run the app, and put the pages that it uses first in one download
    #[arg(long)]
    pub record_startup: bool,
    /// Pack quickly, for a release that is only tried out; its downloads are larger, and its code may be slower
    #[arg(long)]
    pub fast: bool,
    /// Follow on from the live site at this URL, and carry over its other apps
    #[arg(long, value_name = "URL")]
    pub previous: Option<Origin>,
    /// Carry over this app too, from a live site that has no list of its apps; give it again for more
    #[arg(long, value_name = "APP", requires = "previous")]
    pub also: Vec<AppName>,
    /// Make the release on this channel alone
    #[arg(long, value_name = "NAME", default_value = "stable")]
    pub channel: Channel,
    /// Where the app's page sends a visitor who has no Picodesk [default: the last release's]
    #[arg(long, value_name = "URL", value_parser = web_address)]
    pub install_url: Option<String>,
    /// How many releases of each channel stay on the site
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..))]
    pub keep: u64,
    /// The app's arguments while recording
    #[arg(last = true, requires = "record_startup")]
    pub arguments: Vec<OsString>,
}

fn isolation() -> impl TypedValueParser<Value = Choice> {
    let values = [
        PossibleValue::new("auto").help("KVM where it passes a test, and else process"),
        PossibleValue::new("kvm").help("A virtual CPU inside a jailed process; refuse to run without it"),
        PossibleValue::new("process").help("A jailed process alone"),
    ];
    PossibleValuesParser::new(values).try_map(|word| Choice::from_word(&word).ok_or("no such isolation"))
}

fn network() -> impl TypedValueParser<Value = Network> {
    PossibleValuesParser::new(NETWORKS.map(|(_, word)| word)).try_map(|typed| {
        let found = NETWORKS.into_iter().find(|(_, word)| word.eq_ignore_ascii_case(&typed));
        found.map(|(network, _)| network).ok_or("no such reach")
    })
}

fn size(text: &str) -> Result<Size, String> {
    let side = |side: &str| side.trim().parse().ok().filter(|side| (1..=MAX_SIDE).contains(side));
    let sides = text.split_once(['x', 'X', '×']).and_then(|(width, height)| side(width).zip(side(height)));
    sides
        .map(|(width, height)| Size { width, height, scale: 100 })
        .ok_or(format!("give a width and a height from 1 to {MAX_SIDE}, as in 1280x800"))
}

fn web_address(text: &str) -> Result<String, String> {
    let text = text.trim();
    let is_sound = text.starts_with("https://") && text.len() <= 2048 && !text.contains(char::is_control);
    is_sound.then(|| text.into()).ok_or("give an https:// URL of up to 2,048 bytes".into())
}

fn seconds(text: &str) -> Result<Duration, String> {
    text.trim()
        .trim_end_matches('s')
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("give a number of seconds, such as 2.5".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_may_be_spelled_loosely() {
        for text in ["640x480", "640 X 480", "640×480"] {
            assert_eq!(size(text), Ok(Size { width: 640, height: 480, scale: 100 }));
        }
    }

    #[test]
    fn a_time_that_is_no_duration_is_refused() {
        for text in ["-1", "nan", "1e99", ""] {
            assert!(seconds(text).is_err(), "{text}");
        }
    }
}
