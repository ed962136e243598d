// `fcntl`, which adds O_NONBLOCK on standard input to wasi-libc's.

#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

#include "internal.h"

// The bits of a file's flags that are WASI's `fdflags`.
#define WASI_FLAGS 0xfff

static int flags_of(int fd, const __wasi_fdstat_t *status) {
    int flags = status->fs_flags;
    if (fd == STDIN_FILENO && __pico_stdin_is_nonblocking) flags |= O_NONBLOCK;
    if (status->fs_rights_base & (__WASI_RIGHTS_FD_READ | __WASI_RIGHTS_FD_READDIR)) flags |= O_RDONLY;
    if (status->fs_rights_base & __WASI_RIGHTS_FD_WRITE) flags |= O_WRONLY;
    return flags & O_RDWR ? flags : flags | O_SEARCH;
}

static int set_flags(int fd, int flags) {
    if (fd == STDIN_FILENO) {
        __pico_stdin_is_nonblocking = flags & O_NONBLOCK;
        return 0;
    }
    return check(__wasi_fd_fdstat_set_flags(fd, flags & WASI_FLAGS));
}

int fcntl(int fd, int command, ...) {
    __wasi_fdstat_t status;
    if (check(__wasi_fd_fdstat_get(fd, &status)) != 0) return -1;
    switch (command) {
    // No program is ever executed, so every descriptor may as well be closed then.
    case F_GETFD:
        return FD_CLOEXEC;
    case F_SETFD:
        return 0;
    case F_GETFL:
        return flags_of(fd, &status);
    case F_SETFL: {
        va_list arguments;
        va_start(arguments, command);
        int flags = va_arg(arguments, int);
        va_end(arguments);
        return set_flags(fd, flags);
    }
    default:
        return fail(EINVAL);
    }
}
