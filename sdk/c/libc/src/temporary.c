// Temporary files and folders.

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "internal.h"

#define BLANK "XXXXXX"
#define BLANK_LENGTH (sizeof BLANK - 1)
#define TRIES 100

// Returns where the template has its blank, or null.
static char *find_blank(char *template, int suffix_length) {
    size_t length = strlen(template);
    if (suffix_length >= 0 && length >= BLANK_LENGTH + suffix_length) {
        char *blank = template + length - suffix_length - BLANK_LENGTH;
        if (memcmp(blank, BLANK, BLANK_LENGTH) == 0) return blank;
    }
    errno = EINVAL;
    return NULL;
}

static void fill_in(char *blank) {
    for (size_t index = 0; index < BLANK_LENGTH; index++) blank[index] = 'a' + arc4random_uniform(26);
}

WEAK int mkstemps(char *template, int suffix_length) {
    char *blank = find_blank(template, suffix_length);
    for (int try = 0; blank != NULL && try < TRIES; try++) {
        fill_in(blank);
        int fd = open(template, O_RDWR | O_CREAT | O_EXCL, 0600);
        if (fd >= 0 || errno != EEXIST) return fd;
    }
    return -1;
}

WEAK int mkstemp(char *template) {
    return mkstemps(template, 0);
}

WEAK char *mkdtemp(char *template) {
    char *blank = find_blank(template, 0);
    for (int try = 0; blank != NULL && try < TRIES; try++) {
        fill_in(blank);
        if (mkdir(template, 0700) == 0) return template;
        if (errno != EEXIST) break;
    }
    return NULL;
}

WEAK FILE *tmpfile(void) {
    char path[] = P_tmpdir "/file" BLANK;
    int fd = mkstemp(path);
    if (fd < 0) return NULL;
    unlink(path);
    FILE *file = fdopen(fd, "w+");
    if (file == NULL) close(fd);
    return file;
}

WEAK char *tmpnam(char *out) {
    static char own[L_tmpnam];
    char *path = strcpy(out == NULL ? own : out, P_tmpdir "/file" BLANK);
    char *blank = find_blank(path, 0);
    for (int try = 0; try < TRIES; try++) {
        fill_in(blank);
        if (access(path, F_OK) != 0) return path;
    }
    return NULL;
}
