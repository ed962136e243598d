//! The function that answers each system call. `docs/linux-calls.md` says how far each is supported.

use super::handler::{Arguments, Handler};
use super::{
    attributes, clocks, descriptors, futexes, identity, io, locks, mappings, messages, paths, polling,
    processes, settings, signals, sockets, splicing, timers, waiting,
};
use crate::errno::*;
use linux_raw_sys::general::*;

const HERE: i32 = AT_FDCWD;
const NO_FOLLOW: u32 = AT_SYMLINK_NOFOLLOW;

macro_rules! table {
    ($($number:ident => $handler:expr,)*) => {
        /// Returns `None` for a call that is not supported.
        pub fn dispatch(number: u64, arguments: &Arguments) -> Option<Result<u64>> {
            Some(match u32::try_from(number).ok()? {
                $(linux_raw_sys::general::$number => Handler::handle(&$handler, arguments),)*
                _ => return None,
            })
        }

        pub fn name(number: u64) -> Option<&'static str> {
            match u32::try_from(number).ok()? {
                $(linux_raw_sys::general::$number => stringify!($number).strip_prefix("__NR_"),)*
                _ => None,
            }
        }
    };
}

/// Answers a call that the C library or a program only probes for, and does well without.
fn absent() -> Result {
    Err(ENOSYS)
}

/// Answers a call that needs a privilege which an ordinary user lacks.
fn privileged() -> Result {
    Err(EPERM)
}

/// No file system here has extended attributes.
fn no_attributes() -> Result {
    Err(EOPNOTSUPP)
}

table! {
    // Reading and writing.
    __NR_read => io::read,
    __NR_write => io::write,
    __NR_pread64 => io::pread,
    __NR_pwrite64 => io::pwrite,
    __NR_readv => |fd, vectors, count| io::preadv2(fd, vectors, count, -1, 0, 0),
    __NR_writev => |fd, vectors, count| io::pwritev2(fd, vectors, count, -1, 0, 0),
    __NR_preadv => io::preadv,
    __NR_pwritev => io::pwritev,
    __NR_preadv2 => io::preadv2,
    __NR_pwritev2 => io::pwritev2,
    __NR_lseek => io::lseek,
    __NR_getdents64 => io::getdents,
    __NR_ftruncate => io::ftruncate,
    __NR_fallocate => io::fallocate,
    __NR_fsync => io::fsync,
    __NR_fdatasync => io::fsync,
    __NR_sync_file_range => io::fsync,
    __NR_syncfs => io::fsync,
    __NR_sync => io::sync,
    __NR_fadvise64 => io::fadvise,
    __NR_readahead => |fd| io::fadvise(fd, 0, 0, 0),
    __NR_sendfile => splicing::sendfile,
    __NR_splice => splicing::splice,
    __NR_tee => splicing::tee,
    __NR_vmsplice => splicing::vmsplice,
    __NR_copy_file_range => splicing::copy_file_range,

    // Descriptors.
    __NR_close => descriptors::close,
    __NR_close_range => descriptors::close_range,
    __NR_dup => descriptors::dup,
    __NR_dup2 => descriptors::dup2,
    __NR_dup3 => descriptors::dup3,
    __NR_fcntl => descriptors::fcntl,
    __NR_ioctl => descriptors::ioctl,
    __NR_pipe => |out| descriptors::pipe2(out, 0),
    __NR_pipe2 => descriptors::pipe2,
    __NR_eventfd => |count| descriptors::eventfd2(count, 0),
    __NR_eventfd2 => descriptors::eventfd2,
    __NR_memfd_create => descriptors::memfd_create,
    __NR_flock => locks::flock,

    // Paths.
    __NR_open => |path, flags, mode| paths::openat(HERE, path, flags, mode),
    __NR_creat => |path, mode| paths::openat(HERE, path, O_CREAT | O_WRONLY | O_TRUNC, mode),
    __NR_openat => paths::openat,
    __NR_mkdir => |path, mode| paths::mkdirat(HERE, path, mode),
    __NR_mkdirat => paths::mkdirat,
    __NR_mknod => |path, mode| paths::mknodat(HERE, path, mode),
    __NR_mknodat => paths::mknodat,
    __NR_unlink => |path| paths::unlinkat(HERE, path, 0),
    __NR_rmdir => |path| paths::unlinkat(HERE, path, AT_REMOVEDIR),
    __NR_unlinkat => paths::unlinkat,
    __NR_rename => |from, to| paths::renameat2(HERE, from, HERE, to, 0),
    __NR_renameat => |from_fd, from, to_fd, to| paths::renameat2(from_fd, from, to_fd, to, 0),
    __NR_renameat2 => paths::renameat2,
    __NR_link => |from, to| paths::linkat(HERE, from, HERE, to, 0),
    __NR_linkat => paths::linkat,
    __NR_symlink => |target, path| paths::symlinkat(target, HERE, path),
    __NR_symlinkat => paths::symlinkat,
    __NR_readlink => |path, out, size| paths::readlinkat(HERE, path, out, size),
    __NR_readlinkat => paths::readlinkat,
    __NR_truncate => paths::truncate,
    __NR_chdir => paths::chdir,
    __NR_fchdir => paths::fchdir,
    __NR_getcwd => paths::getcwd,
    __NR_umask => paths::umask,

    // Attributes.
    __NR_stat => |path, out| attributes::fstatat(HERE, path, out, 0),
    __NR_lstat => |path, out| attributes::fstatat(HERE, path, out, NO_FOLLOW),
    __NR_fstat => attributes::fstat,
    __NR_newfstatat => attributes::fstatat,
    __NR_statx => attributes::statx,
    __NR_statfs => attributes::statfs,
    __NR_fstatfs => attributes::fstatfs,
    __NR_access => |path, mode| attributes::faccessat(HERE, path, mode, 0),
    __NR_faccessat => |fd, path, mode| attributes::faccessat(fd, path, mode, 0),
    __NR_faccessat2 => attributes::faccessat,
    __NR_chmod => |path, mode| attributes::fchmodat(HERE, path, mode),
    __NR_fchmod => attributes::fchmod,
    __NR_fchmodat => attributes::fchmodat,
    __NR_chown => |path, user, group| attributes::fchownat(HERE, path, user, group, 0),
    __NR_lchown => |path, user, group| attributes::fchownat(HERE, path, user, group, NO_FOLLOW),
    __NR_fchown => attributes::fchown,
    __NR_fchownat => attributes::fchownat,
    __NR_utime => attributes::utime,
    __NR_utimes => |path, times| attributes::futimesat(HERE, path, times),
    __NR_futimesat => attributes::futimesat,
    __NR_utimensat => attributes::utimensat,
    __NR_getxattr => no_attributes,
    __NR_lgetxattr => no_attributes,
    __NR_fgetxattr => no_attributes,
    __NR_setxattr => no_attributes,
    __NR_lsetxattr => no_attributes,
    __NR_fsetxattr => no_attributes,
    __NR_listxattr => no_attributes,
    __NR_llistxattr => no_attributes,
    __NR_flistxattr => no_attributes,
    __NR_removexattr => no_attributes,
    __NR_lremovexattr => no_attributes,
    __NR_fremovexattr => no_attributes,

    // Waiting for files.
    __NR_poll => polling::poll,
    __NR_ppoll => polling::ppoll,
    __NR_select => polling::select,
    __NR_pselect6 => polling::pselect,
    __NR_epoll_create => polling::epoll_create,
    __NR_epoll_create1 => polling::epoll_create1,
    __NR_epoll_ctl => polling::epoll_ctl,
    __NR_epoll_wait => |fd, out, most, timeout| polling::epoll_pwait(fd, out, most, timeout, 0),
    __NR_epoll_pwait => polling::epoll_pwait,
    __NR_epoll_pwait2 => polling::epoll_pwait2,

    // Memory.
    __NR_mmap => mappings::mmap,
    __NR_munmap => mappings::munmap,
    __NR_mprotect => mappings::mprotect,
    __NR_mremap => mappings::mremap,
    __NR_madvise => mappings::madvise,
    __NR_msync => mappings::msync,
    __NR_mincore => mappings::mincore,
    __NR_brk => mappings::brk,
    __NR_mlock => mappings::mlock,
    __NR_mlock2 => mappings::mlock,
    __NR_munlock => mappings::mlock,
    __NR_mlockall => mappings::mlockall,
    __NR_munlockall => || mappings::mlockall(MCL_CURRENT),
    __NR_get_mempolicy => mappings::get_mempolicy,
    __NR_membarrier => mappings::membarrier,
    __NR_shmget => mappings::shmget,
    __NR_shmat => mappings::shmat,
    __NR_shmdt => mappings::shmdt,
    __NR_shmctl => mappings::shmctl,

    // Processes and threads.
    __NR_fork => || processes::clone(SIGCHLD.into(), 0, 0, 0, 0),
    __NR_vfork => || processes::clone((CLONE_VM | CLONE_VFORK | SIGCHLD).into(), 0, 0, 0, 0),
    __NR_clone => processes::clone,
    __NR_clone3 => absent,
    __NR_execve => |path, arguments, environment| processes::execveat(HERE, path, arguments, environment, 0),
    __NR_execveat => processes::execveat,
    __NR_exit => processes::exit,
    __NR_exit_group => processes::exit_group,
    __NR_wait4 => waiting::wait4,
    __NR_waitid => waiting::waitid,
    __NR_pidfd_open => waiting::pidfd_open,
    __NR_set_tid_address => processes::set_tid_address,
    __NR_arch_prctl => processes::arch_prctl,
    __NR_sched_yield => processes::sched_yield,
    __NR_rseq => absent,
    __NR_futex => futexes::futex,
    __NR_set_robust_list => futexes::set_robust_list,
    __NR_get_robust_list => futexes::get_robust_list,

    // Who a process is.
    __NR_getpid => identity::getpid,
    __NR_gettid => identity::gettid,
    __NR_getppid => identity::getppid,
    __NR_getpgid => identity::getpgid,
    __NR_getpgrp => || identity::getpgid(0),
    __NR_setpgid => identity::setpgid,
    __NR_getsid => identity::getsid,
    __NR_setsid => identity::setsid,
    __NR_getuid => identity::get_id,
    __NR_geteuid => identity::get_id,
    __NR_getgid => identity::get_id,
    __NR_getegid => identity::get_id,
    __NR_setfsuid => identity::get_id,
    __NR_setfsgid => identity::get_id,
    __NR_getresuid => identity::get_ids,
    __NR_getresgid => identity::get_ids,
    __NR_setuid => |id| identity::set_ids(id, id, id),
    __NR_setgid => |id| identity::set_ids(id, id, id),
    __NR_setreuid => |real, effective| identity::set_ids(real, effective, effective),
    __NR_setregid => |real, effective| identity::set_ids(real, effective, effective),
    __NR_setresuid => identity::set_ids,
    __NR_setresgid => identity::set_ids,
    __NR_getgroups => identity::getgroups,
    __NR_capget => identity::capget,
    __NR_uname => identity::uname,

    // Limits and scheduling.
    __NR_getrlimit => |resource, out| settings::prlimit(0, resource, 0, out),
    __NR_setrlimit => |resource, new| settings::prlimit(0, resource, new, 0),
    __NR_prlimit64 => settings::prlimit,
    __NR_prctl => settings::prctl,
    __NR_personality => settings::personality,
    __NR_getpriority => settings::getpriority,
    __NR_setpriority => settings::setpriority,
    __NR_sched_getaffinity => settings::sched_getaffinity,
    __NR_sched_setaffinity => settings::sched_setaffinity,
    __NR_sched_getscheduler => settings::sched_getscheduler,
    __NR_sched_setscheduler => settings::sched_setscheduler,
    __NR_sched_getparam => settings::sched_getparam,
    __NR_sched_setparam => settings::sched_setparam,
    __NR_sched_getattr => settings::sched_getattr,
    __NR_sched_setattr => settings::sched_setattr,
    __NR_sched_get_priority_min => |policy| settings::priority_bound(policy, 1),
    __NR_sched_get_priority_max => |policy| settings::priority_bound(policy, 99),
    __NR_sched_rr_get_interval => settings::sched_rr_get_interval,
    __NR_getcpu => settings::getcpu,
    __NR_sysinfo => settings::sysinfo,
    __NR_getrandom => settings::getrandom,

    // Signals.
    __NR_rt_sigaction => signals::sigaction,
    __NR_rt_sigprocmask => signals::sigprocmask,
    __NR_rt_sigreturn => signals::sigreturn,
    __NR_rt_sigpending => signals::sigpending,
    __NR_rt_sigsuspend => signals::sigsuspend,
    __NR_rt_sigtimedwait => signals::sigtimedwait,
    __NR_rt_sigqueueinfo => signals::sigqueueinfo,
    __NR_rt_tgsigqueueinfo => signals::tgsigqueueinfo,
    __NR_sigaltstack => signals::sigaltstack,
    __NR_pause => signals::pause,
    __NR_kill => signals::kill,
    __NR_tkill => |tid, signal| signals::tgkill(None, tid, signal),
    __NR_tgkill => |pid, tid, signal| signals::tgkill(Some(pid), tid, signal),
    __NR_pidfd_send_signal => signals::pidfd_send_signal,
    __NR_signalfd => |fd, mask, size| signals::signalfd4(fd, mask, size, 0),
    __NR_signalfd4 => signals::signalfd4,

    // Clocks and timers.
    __NR_clock_gettime => clocks::clock_gettime,
    __NR_clock_getres => clocks::clock_getres,
    __NR_gettimeofday => clocks::gettimeofday,
    __NR_time => clocks::time,
    __NR_nanosleep => |duration, left| clocks::clock_nanosleep(CLOCK_MONOTONIC as i32, 0, duration, left),
    __NR_clock_nanosleep => clocks::clock_nanosleep,
    __NR_times => clocks::times,
    __NR_getrusage => clocks::getrusage,
    __NR_alarm => timers::alarm,
    __NR_getitimer => timers::getitimer,
    __NR_setitimer => timers::setitimer,
    __NR_timer_create => timers::timer_create,
    __NR_timer_settime => timers::timer_settime,
    __NR_timer_gettime => timers::timer_gettime,
    __NR_timer_getoverrun => timers::timer_getoverrun,
    __NR_timer_delete => timers::timer_delete,
    __NR_timerfd_create => timers::timerfd_create,
    __NR_timerfd_settime => timers::timerfd_settime,
    __NR_timerfd_gettime => timers::timerfd_gettime,

    // Sockets.
    __NR_socket => sockets::socket,
    __NR_socketpair => sockets::socketpair,
    __NR_bind => sockets::bind,
    __NR_listen => sockets::listen,
    __NR_accept => |fd, address, length| sockets::accept4(fd, address, length, 0),
    __NR_accept4 => sockets::accept4,
    __NR_connect => sockets::connect,
    __NR_shutdown => sockets::shutdown,
    __NR_getsockname => sockets::getsockname,
    __NR_getpeername => sockets::getpeername,
    __NR_getsockopt => sockets::getsockopt,
    __NR_setsockopt => sockets::setsockopt,
    __NR_sendto => messages::sendto,
    __NR_recvfrom => messages::recvfrom,
    __NR_sendmsg => messages::sendmsg,
    __NR_recvmsg => messages::recvmsg,
    __NR_sendmmsg => messages::sendmmsg,
    __NR_recvmmsg => messages::recvmmsg,

    // What an ordinary user may not do.
    __NR_setgroups => privileged,
    __NR_capset => privileged,
    __NR_chroot => privileged,
    __NR_pivot_root => privileged,
    __NR_mount => privileged,
    __NR_umount2 => privileged,
    __NR_unshare => privileged,
    __NR_setns => privileged,
    __NR_sethostname => privileged,
    __NR_setdomainname => privileged,
    __NR_settimeofday => privileged,
    __NR_clock_settime => privileged,
    __NR_reboot => privileged,
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_lists_every_call() {
        let manual = include_str!("../../../../docs/linux-calls.md");
        let names: Vec<&str> = (0..512).filter_map(super::name).collect();
        let missing: Vec<_> = names.iter().filter(|name| !manual.contains(&format!("`{name}`"))).collect();
        assert!(names.contains(&"read") && missing.is_empty(), "{missing:?}");
    }
}
