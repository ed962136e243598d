//! Those of stress-ng's stressors that use the families of calls which the runtime has. Each is one case.

use crate::Outcomes;
use crate::sides::{Side, Trial, native_result};

const STRESS_NG: &str = "/usr/bin/stress-ng";

/// Stressors that set out to exhaust the machine's memory or processes are not here.
pub const STRESSORS: &[&str] = &[
    // Memory
    "madvise malloc memfd mincore mmap mmapfixed mprotect mremap msync shm shm-sysv vm",
    // Threads and futexes
    "exit-group futex mutex pthread sem yield",
    // Signals
    "alarm bad-altstack kill sigabrt sigchld sigfd sigfpe signal signest sigpending sigpipe sigq sigrt sigsegv \
     sigsuspend sigtrap",
    // Processes, pipes and terminals
    "daemon dup exec fifo fork pipe pipeherd pty session spawn switch vfork wait",
    // Files
    "access chdir chmod copy-file dentry dir fallocate fcntl filename flock fstat full getdent hdd link locka lockf \
     lockofd null open rename seek sendfile symlink touch urandom utime zero",
    // Waiting, and timers
    "epoll eventfd itimer nanosleep poll timer timerfd",
    // Sockets
    "sock sockfd sockpair udp",
];

/// These keep each stressor's memory and files small. A stressor ignores those of the others.
const SIZES: &str = "--vm-bytes 16M --mmap-bytes 16M --mremap-bytes 16M --msync-bytes 16M --memfd-bytes 16M \
                     --shm-bytes 4M --shm-sysv-bytes 4M --malloc-max 1024 --hdd-bytes 16M --fallocate-bytes 16M \
                     --copy-file-bytes 128M --seek-size 16M --pthread-max 64 --pty-max 16 --exec-max 16 --open-max 512";

pub fn compare(stressor: &str) -> Outcomes {
    let options = format!("--{stressor} 1 --timeout 1 --verify --temp-path /tmp {SIZES}");
    let run = |side| {
        let trial = Trial::new(side, stressor);
        let status = trial.run(STRESS_NG, &options.split(' ').collect::<Vec<_>>(), || 0).ok_or("hung")?;
        let said = trial.last_words(&["fail:", "error:", "skipp"]);
        // It exits with 0 even if it has skipped the stressor.
        if status == 0 && !said.contains("skipping stressor") && !said.contains("be skipped") {
            return Ok(());
        }
        Err(format!("status {status}: {said}"))
    };
    let native = native_result(stressor, &options, || run(Side::Native).err().unwrap_or_default());
    if !native.is_empty() {
        crate::report(&format!("{stressor} doesn't pass natively: {native}"));
        return Outcomes::new();
    }
    Outcomes::from([(stressor.into(), run(Side::Container))])
}
