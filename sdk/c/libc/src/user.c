// The one user that a program runs as.

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "internal.h"

#define USER 1000
#define USER_NAME "user"

WEAK uid_t getuid(void) { return USER; }
WEAK uid_t geteuid(void) { return USER; }
WEAK gid_t getgid(void) { return USER; }
WEAK gid_t getegid(void) { return USER; }

WEAK struct passwd *getpwuid(uid_t user) {
    static struct passwd entry;
    if (user != USER) return NULL;
    char *home = getenv("HOME");
    entry = (struct passwd){
        .pw_name = USER_NAME,
        .pw_passwd = "x",
        .pw_uid = USER,
        .pw_gid = USER,
        .pw_gecos = "",
        .pw_dir = home == NULL ? "/" : home,
        .pw_shell = "",
    };
    return &entry;
}

WEAK struct passwd *getpwnam(const char *name) {
    return strcmp(name, USER_NAME) == 0 ? getpwuid(USER) : NULL;
}

// WASI's files have no modes, so the mask is only remembered.
WEAK mode_t umask(mode_t mask) {
    static mode_t present = 022;
    mode_t old = present;
    present = mask & 0777;
    return old;
}
