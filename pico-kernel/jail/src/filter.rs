//! Allow-lists of system calls, with Landlock as a second wall.

use landlock::{ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetError, Scope};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    TargetArch,
};
use std::collections::BTreeMap;
use std::io;

/// The system calls that a process keeps. Each entry lists the argument patterns allowed; none means any.
#[derive(Default)]
pub struct Filter(BTreeMap<i64, Vec<(u8, SeccompCmpOp, u64)>>);

impl Filter {
    /// What a threaded Rust program needs to compute and to use the descriptors that it has.
    pub fn service() -> Self {
        use libc::*;
        let thread = CLONE_THREAD as u64;
        Self::default()
            .allow(&[
                SYS_read,
                SYS_write,
                SYS_readv,
                SYS_writev,
                SYS_recvmsg,
                SYS_sendmsg,
                SYS_close,
                SYS_ppoll,
            ])
            // Memory, but no new code.
            .allow(&[SYS_brk, SYS_munmap, SYS_mremap, SYS_madvise])
            .allow_masked(SYS_mmap, 2, PROT_EXEC as u64, 0)
            .allow_masked(SYS_mprotect, 2, PROT_EXEC as u64, 0)
            // Threads, but no new process. `clone3` hides its flags, so it fails and libc falls back.
            .allow_masked(SYS_clone, 0, thread, thread)
            .allow(&[
                SYS_futex,
                SYS_set_robust_list,
                SYS_rseq,
                SYS_sched_yield,
                SYS_sched_getaffinity,
                SYS_gettid,
            ])
            .allow(&[SYS_rt_sigprocmask, SYS_rt_sigaction, SYS_rt_sigreturn, SYS_sigaltstack, SYS_getpid])
            .allow(&[SYS_clock_gettime, SYS_clock_nanosleep, SYS_restart_syscall, SYS_getrandom])
            .allow(&[SYS_exit, SYS_exit_group])
    }

    /// What SQLite needs, and a heap of blocks beside it, once their files are open. None of it takes a path.
    pub fn with_open_files(self) -> Self {
        use libc::*;
        self.allow(&[SYS_pread64, SYS_pwrite64, SYS_lseek, SYS_fstat, SYS_sendfile])
            .allow(&[SYS_ftruncate, SYS_fallocate, SYS_fsync, SYS_fdatasync])
            // This C library's `fstat`. With that flag it can also tell whether a path exists.
            .allow_values(SYS_newfstatat, 3, &[AT_EMPTY_PATH as u64])
            .allow_values(SYS_fcntl, 1, &[F_SETLK as u64, F_GETLK as u64])
    }

    pub fn allow(mut self, calls: &[i64]) -> Self {
        self.0.extend(calls.iter().map(|&call| (call, Vec::new())));
        self
    }

    /// Allows `call` when the low 32 bits of an argument are one of `values`.
    pub fn allow_values(self, call: i64, argument: u8, values: &[u64]) -> Self {
        values.iter().fold(self, |filter, &value| filter.allow_when(call, argument, SeccompCmpOp::Eq, value))
    }

    pub fn allow_masked(self, call: i64, argument: u8, mask: u64, value: u64) -> Self {
        self.allow_when(call, argument, SeccompCmpOp::MaskedEq(mask), value)
    }

    /// How many system calls are allowed.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// From now on, any other call kills the process.
    pub fn enforce_or_die(self) -> io::Result<()> {
        self.enforce(SeccompAction::KillProcess)
    }

    /// From now on, any other call fails with `ENOSYS`, which libraries that only probe can live with.
    pub fn enforce_or_fail(self) -> io::Result<()> {
        self.enforce(SeccompAction::Errno(libc::ENOSYS as u32))
    }

    fn allow_when(mut self, call: i64, argument: u8, operator: SeccompCmpOp, value: u64) -> Self {
        self.0.entry(call).or_default().push((argument, operator, value));
        self
    }

    fn enforce(self, otherwise: SeccompAction) -> io::Result<()> {
        let program = self.compile(otherwise).map_err(io::Error::other)?;
        let applied = seccompiler::apply_filter_all_threads(&program).map_err(io::Error::other);
        // Freeing could make the allocator return memory with a call that is now forbidden.
        std::mem::forget(program);
        applied
    }

    /// The program first checks the architecture, so 32-bit calls are refused as well.
    fn compile(self, otherwise: SeccompAction) -> Result<BpfProgram, seccompiler::BackendError> {
        let mut rules = BTreeMap::new();
        for (call, patterns) in self.0 {
            let alternatives = patterns.into_iter().map(|(argument, operator, value)| {
                SeccompRule::new(vec![SeccompCondition::new(
                    argument,
                    SeccompCmpArgLen::Dword,
                    operator,
                    value,
                )?])
            });
            rules.insert(call, alternatives.collect::<Result<_, _>>()?);
        }
        SeccompFilter::new(rules, otherwise, SeccompAction::Allow, TargetArch::x86_64)?.try_into()
    }
}

/// Denies this thread and its future ones every path, and TCP unless `keep_network`, where Linux can.
///
/// The filters allow no `open` either, so an older kernel loses only the second wall.
pub fn forbid_files(keep_network: bool) -> io::Result<()> {
    let restrict = || -> Result<(), RulesetError> {
        let abi = ABI::V6;
        let mut rules =
            Ruleset::default().handle_access(AccessFs::from_all(abi))?.scope(Scope::from_all(abi))?;
        if !keep_network {
            rules = rules.handle_access(AccessNet::from_all(abi))?;
        }
        rules.create()?.restrict_self().map(drop)
    };
    restrict().map_err(io::Error::other)
}
