// Draws from four random generators as it starts, and again after a line is typed. It shows the second draws, and the
// time at which it started, as its terminal's title.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(void) {
    void *library = dlopen("libglib-2.0.so.0", RTLD_NOW);
    unsigned (*glib)(void) = dlsym(library, "g_random_int");
    // A generator that is seeded again leaves no trace of its first seed, which is no reason to do without a snapshot.
    void *(*new_generator)(void) = dlsym(library, "g_rand_new");
    void (*set_seed)(void *, unsigned) = dlsym(library, "g_rand_set_seed");
    set_seed(new_generator(), 1);
    struct timespec start;
    clock_gettime(CLOCK_REALTIME, &start);
    srandom(start.tv_nsec);
    glib();

    int (*openssl)(void *, int) = dlsym(dlopen("libcrypto.so.3", RTLD_NOW), "RAND_bytes");
    int (*gnutls)(int, void *, size_t) = dlsym(dlopen("libgnutls.so.30", RTLD_NOW), "gnutls_rnd");
    unsigned long draws[2];
    for (int round = 0; round < 2; round++) {
        if (round == 1) {
            printf("\033]0;ready\007");
            fflush(stdout);
            getchar();
        }
        if (openssl(&draws[0], 8) != 1 || gnutls(1, &draws[1], 8) != 0) return 1;
    }
    printf("\033]0;drawn %lx %lx %lx %x %lx\007", start.tv_nsec, draws[0], draws[1], glib(), random());
    fflush(stdout);
    return getchar();
}
