/* A Linux program that does what its first argument says, well or badly. */
#define _GNU_SOURCE
#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread long own;
static long total;
static volatile sig_atomic_t caught;

static void *add(void *amount) {
    for (int turn = 0; turn < 100000; turn++) {
        own += (long)amount;
    }
    pthread_mutex_lock(&lock);
    total += own;
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void note_signal(int number) { caught = number; }

/* Uses threads with storage of their own, a signal, and a child whose memory is a copy. */
static int work(void) {
    pthread_t threads[4];
    for (long index = 0; index < 4; index++) {
        pthread_create(&threads[index], NULL, add, (void *)(index + 1));
    }
    for (int index = 0; index < 4; index++) {
        pthread_join(threads[index], NULL);
    }
    signal(SIGUSR1, note_signal);
    raise(SIGUSR1);
    if (fork() == 0) {
        total = 7;
        _exit(total);
    }
    int status = 0;
    wait(&status);
    printf("total %ld, signal %d, child %d\n", total, (int)caught, WEXITSTATUS(status));
    return 0;
}

static int deadlock(void) {
    pthread_t thread;
    pthread_mutex_lock(&lock);
    pthread_create(&thread, NULL, add, NULL);
    puts("stuck");
    return pthread_join(thread, NULL);
}

static int fork_without_end(void) {
    puts("forking");
    for (;;) {
        fork();
    }
}

/* Makes a folder by the calling convention of 32-bit x86, whose pointers need a fixed-address program. */
static int make_folder_by_interrupt(const char *path) {
    static char low_path[4096];
    const int mkdir_on_i386 = 39;
    int result;
    snprintf(low_path, sizeof low_path, "%s", path);
    puts("calling");
    __asm__ volatile("int $0x80" : "=a"(result) : "a"(mkdir_on_i386), "b"(low_path), "c"(0700) : "memory");
    printf("%d\n", result);
    return 0;
}

/* Makes the call with this number three times. */
static int call_thrice(long number) {
    for (int turn = 0; turn < 3; turn++) {
        long result = syscall(number, 0, 0, 0, 0, 0, 0);
        printf("%ld %s\n", result, errno == ENOSYS ? "ENOSYS" : strerror(errno));
    }
    return 0;
}

/* Greets each caller, at every address of both families. */
static int greet(int port) {
    struct sockaddr_in6 address = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    int listener = socket(AF_INET6, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 || listen(listener, 8) != 0) {
        perror("listen");
        return 1;
    }
    puts("listening");
    for (;;) {
        int caller = accept(listener, NULL, NULL);
        dprintf(caller, "greetings\n");
        close(caller);
    }
}

int main(int count, char **words) {
    const char *verb = count > 1 ? words[1] : "work";
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (strcmp(verb, "crash") == 0) {
        return *(volatile int *)8;
    } else if (strcmp(verb, "deadlock") == 0) {
        return deadlock();
    } else if (strcmp(verb, "fork-bomb") == 0) {
        return fork_without_end();
    } else if (strcmp(verb, "int80") == 0) {
        return make_folder_by_interrupt(words[2]);
    } else if (strcmp(verb, "call") == 0) {
        return call_thrice(atol(words[2]));
    } else if (strcmp(verb, "greet") == 0) {
        return greet(atoi(words[2]));
    }
    return work();
}
