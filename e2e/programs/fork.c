// For each line of input, a count, prints the nanoseconds that fork, _exit and wait take. With an argument, it rests
// before each and gives the median; with none, it gives the mean of a run.
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static int compare(const void *one, const void *other) {
    return (*(const long *)one > *(const long *)other) - (*(const long *)one < *(const long *)other);
}

int main(int argc, char **argv) {
    static long times[1000];
    (void)argv;
    for (int count; scanf("%d", &count) == 1 && count > 0 && count <= 1000;) {
        long sum = 0;
        for (int index = 0; index < count; index++) {
            if (argc > 1) usleep(10000);
            long began = now();
            pid_t child = fork();
            if (child == 0) _exit(0);
            if (child < 0 || wait(NULL) != child) return 1;
            sum += times[index] = now() - began;
        }
        qsort(times, count, sizeof *times, compare);
        printf("%ld\n", argc > 1 ? times[count / 2] : sum / count);
        fflush(stdout);
    }
}
