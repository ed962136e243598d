//! The system calls that every jailed service keeps. Each adds its own to these.

use pico_jail::Filter;

/// What a threaded Rust program needs to compute and to use the descriptors that it has.
pub fn filter() -> Filter {
    use libc::*;
    let thread = CLONE_THREAD as u64;
    Filter::default()
        .allow(&[SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_recvmsg, SYS_sendmsg, SYS_close, SYS_ppoll])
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

/// Adds what SQLite needs, and a heap of blocks beside it, once their files are open. None of it takes a path.
pub fn filter_with_open_files() -> Filter {
    use libc::*;
    filter()
        .allow(&[SYS_pread64, SYS_pwrite64, SYS_lseek, SYS_fstat, SYS_sendfile])
        .allow(&[SYS_ftruncate, SYS_fallocate, SYS_fsync, SYS_fdatasync])
        // This C library's `fstat`. With that flag it can also tell whether a path exists.
        .allow_values(SYS_newfstatat, 3, &[AT_EMPTY_PATH as u64])
        .allow_values(SYS_fcntl, 1, &[F_SETLK as u64, F_GETLK as u64])
}
