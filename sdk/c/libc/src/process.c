// A program is its container's only process, and can start no other. These let one that might try to do so be linked.

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "internal.h"

WEAK pid_t getpid(void) { return 2; }
WEAK pid_t getppid(void) { return 1; }
WEAK pid_t setsid(void) { return fail(EPERM); }

WEAK pid_t fork(void) { return fail(ENOSYS); }
WEAK pid_t vfork(void) { return fail(ENOSYS); }
WEAK int execl(const char *path, const char *argument, ...) { return fail(ENOSYS); }
WEAK int execlp(const char *name, const char *argument, ...) { return fail(ENOSYS); }
WEAK int execv(const char *path, char *const arguments[]) { return fail(ENOSYS); }
WEAK int execve(const char *path, char *const arguments[], char *const environment[]) { return fail(ENOSYS); }
WEAK int execvp(const char *name, char *const arguments[]) { return fail(ENOSYS); }
WEAK pid_t wait(int *status) { return fail(ECHILD); }
WEAK pid_t waitpid(pid_t process, int *status, int options) { return fail(ECHILD); }
WEAK int pclose(FILE *stream) { return fail(ECHILD); }

// WASI has no way for two descriptors to share a file. Programs mostly ask for that just before `exec`.
WEAK int dup(int fd) { return fail(ENOSYS); }
WEAK int dup2(int fd, int copy) { return fd == copy ? copy : fail(ENOSYS); }

// With no command, it says whether there is a shell.
WEAK int system(const char *command) {
    return command == NULL ? 0 : fail(ENOSYS);
}

WEAK FILE *popen(const char *command, const char *mode) {
    errno = ENOSYS;
    return NULL;
}
