// Files the lines of standard input under the folder that the argument names, through as much of libc as it can.

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SHOW(call) (errno = 0, show(#call, (long long)(call)))

static void show(const char *call, long long result) {
    printf("%s = %lld%s%s\n", call, result, result < 0 ? ", " : "", result < 0 ? strerror(errno) : "");
}

static long long nanoseconds(clockid_t clock) {
    struct timespec now;
    return clock_gettime(clock, &now) ? -1 : now.tv_sec * 1000000000LL + now.tv_nsec;
}

// Appends each line to the file that is named after its length.
static void file_lines(void) {
    char line[256], path[32];
    SHOW(mkdir("lines", 0777));
    while (fgets(line, sizeof line, stdin)) {
        snprintf(path, sizeof path, "lines/%02zu", strlen(line));
        FILE *file = fopen(path, "a");
        if (!file || fputs(line, file) < 0 || fclose(file)) {
            perror(path);
            exit(1);
        }
    }
}

static void list(const char *folder) {
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort), base = open(folder, O_RDONLY | O_DIRECTORY);
    for (int index = 0; index < count; index++) {
        struct dirent *entry = entries[index];
        struct stat about;
        if (entry->d_name[0] != '.' && !fstatat(base, entry->d_name, &about, AT_SYMLINK_NOFOLLOW))
            printf("%s: type %d, %lld bytes, %d names, same inode %d\n", entry->d_name, entry->d_type,
                   S_ISDIR(about.st_mode) ? 0 : about.st_size, (int)about.st_nlink, about.st_ino == entry->d_ino);
    }
    close(base);
}

static void edit_in_place(void) {
    char text[16] = "";
    struct stat about;
    FILE *file = fopen("index", "w+");
    SHOW(fprintf(file, "%.3f and more", 2.0 / 3));
    SHOW(fseek(file, 2, SEEK_SET));
    SHOW(fgetc(file));
    SHOW(fflush(file));
    SHOW(lseek(fileno(file), 0, SEEK_CUR));
    SHOW(pwrite(fileno(file), "far", 3, 100000));
    SHOW(ftruncate(fileno(file), 100002));
    SHOW(pread(fileno(file), text, sizeof text - 1, 100000));
    SHOW(fsync(fileno(file)));
    SHOW(isatty(fileno(file)));
    SHOW(futimens(fileno(file), (struct timespec[]){{1, 2}, {1000000000, 4}}));
    SHOW(fclose(file));
    SHOW(stat("index", &about) ? -1 : about.st_mtim.tv_sec + about.st_mtim.tv_nsec);
    puts(text);
}

int main(int count, char **arguments) {
    if (count != 2 || chdir(arguments[1])) {
        fputs("usage: records.wasm FOLDER\n", stderr);
        return 2;
    }
    file_lines();
    edit_in_place();
    SHOW(rename("lines", "by length"));
    SHOW(link("index", "second name"));
    SHOW(symlink("by length", "shortcut"));
    SHOW(access("lines", F_OK));
    SHOW(access("shortcut", R_OK | W_OK));
    SHOW(open("index", O_WRONLY | O_CREAT | O_EXCL, 0666));
    SHOW(remove("by length"));
    SHOW(shutdown(STDOUT_FILENO, SHUT_RD));
    list(".");
    list("shortcut");

    long long before = nanoseconds(CLOCK_MONOTONIC);
    SHOW(usleep(20000));
    SHOW(nanoseconds(CLOCK_MONOTONIC) - before >= 20000000);
    SHOW(nanoseconds(CLOCK_REALTIME) > 1700000000 * 1000000000LL);
    fputs("filed\n", stderr);
    return 3;
}
