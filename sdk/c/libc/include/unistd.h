// Adds what wasi-libc leaves out.

#include_next <unistd.h>

#ifndef _PICO_UNISTD_H
#define _PICO_UNISTD_H

#ifdef __cplusplus
extern "C" {
#endif

int pipe(int[2]);
int pipe2(int[2], int);
int dup(int);
int dup2(int, int);
char *ttyname(int);

uid_t getuid(void);
uid_t geteuid(void);
gid_t getgid(void);
gid_t getegid(void);
pid_t getppid(void);

pid_t fork(void);
pid_t vfork(void);
pid_t setsid(void);
int execl(const char *, const char *, ...);
int execlp(const char *, const char *, ...);
int execv(const char *, char *const[]);
int execve(const char *, char *const[], char *const[]);
int execvp(const char *, char *const[]);

#ifdef __cplusplus
}
#endif

#endif
