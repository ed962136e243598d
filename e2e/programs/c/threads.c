// Threads, signals and jumps. It prints the same when it is built for Linux.

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define CROWD 1024

static pthread_barrier_t everyone;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long total;
static _Thread_local long own;
static atomic_int may_stop;
static sem_t main_has_left;

static void *join_crowd(void *number) {
    own = (intptr_t)number;
    pthread_barrier_wait(&everyone);
    pthread_mutex_lock(&lock);
    total += own;
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void say(void *text) {
    puts(text);
}

static void leave(void) {
    pthread_cleanup_push(say, "inner cleanup");
    pthread_exit("its result");
    pthread_cleanup_pop(0);
}

static void *exit_early(void *unused) {
    pthread_cleanup_push(say, "outer cleanup");
    leave();
    pthread_cleanup_pop(0);
    return "too late";
}

static void *spin(void *unused) {
    while (!may_stop) {}
    return NULL;
}

static void *outlive_main(void *unused) {
    sem_wait(&main_has_left);
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    puts("a thread outlives main");
    return NULL;
}

static sigjmp_buf recovery;

static void jump_out(int number) {
    siglongjmp(recovery, number);
}

static void catch_a_blocked_signal(void) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGUSR1);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = jump_out}, NULL);
    signal(SIGTERM, SIG_IGN);
    raise(SIGTERM);
    if (sigsetjmp(recovery, 1) == SIGUSR1) {
        puts("caught once it was unblocked");
        return;
    }
    sigprocmask(SIG_BLOCK, &only, NULL);
    raise(SIGUSR1);
    puts("blocked");
    sigprocmask(SIG_UNBLOCK, &only, NULL);
}

int main(void) {
    static pthread_t crowd[CROWD];
    pthread_barrier_init(&everyone, NULL, CROWD);
    for (intptr_t number = 0; number < CROWD; number++) {
        if (pthread_create(&crowd[number], NULL, join_crowd, (void *)number) != 0) return 1;
    }
    for (int number = 0; number < CROWD; number++) pthread_join(crowd[number], NULL);
    printf("the crowd's total is %ld\n", total);

    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, exit_early, NULL);
    pthread_join(thread, &result);
    puts(result);

    pthread_create(&thread, NULL, spin, NULL);
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    struct timespec soon;
    clock_gettime(CLOCK_REALTIME, &soon);
    soon.tv_sec += soon.tv_nsec >= 950000000;
    soon.tv_nsec = (soon.tv_nsec + 50000000) % 1000000000;
    pthread_mutex_lock(&lock);
    printf("timed out beside a spinner: %d\n", pthread_cond_timedwait(&never, &lock, &soon) == ETIMEDOUT);
    may_stop = 1;
    pthread_join(thread, NULL);

    catch_a_blocked_signal();

    sem_init(&main_has_left, 0, 0);
    pthread_create(&thread, NULL, outlive_main, NULL);
    sem_post(&main_has_left);
    pthread_exit(NULL);
}
