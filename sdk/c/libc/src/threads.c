// Adds `pthread_exit` to wasi-libc's threads, which can end only by returning.

#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>

#include "internal.h"

#define DEFAULT_STACK (1 << 20)

// These two are wasi-libc's.
int __pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
extern unsigned __default_stacksize;

struct start {
    void *(*function)(void *);
    void *argument;
};

// It is null on the main thread.
static _Thread_local jmp_buf *way_out;
static _Thread_local void *result;
static _Thread_local struct __ptcb *cleanups;

static pthread_mutex_t count_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t count_changed = PTHREAD_COND_INITIALIZER;
// Not counting the main thread.
static int thread_count;

// wasi-libc would give each thread as much as the main one has, and 512 of them would fill the memory.
__attribute__((constructor(101))) static void set_default_stack(void) {
    __default_stacksize = DEFAULT_STACK;
}

static void count_threads(int change) {
    pthread_mutex_lock(&count_lock);
    thread_count += change;
    pthread_cond_signal(&count_changed);
    pthread_mutex_unlock(&count_lock);
}

static void *run_thread(void *boxed) {
    struct start start = *(struct start *)boxed;
    free(boxed);
    jmp_buf here;
    way_out = &here;
    if (setjmp(here) == 0) result = start.function(start.argument);
    count_threads(-1);
    return result;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *), void *argument) {
    struct start *start = malloc(sizeof *start);
    if (start == NULL) return EAGAIN;
    *start = (struct start){.function = function, .argument = argument};
    count_threads(1);
    int error = __pthread_create(thread, attributes, run_thread, start);
    if (error != 0) {
        count_threads(-1);
        free(start);
    }
    return error;
}

void pthread_exit(void *value) {
    while (cleanups != NULL) _pthread_cleanup_pop(cleanups, 1);
    if (way_out != NULL) {
        result = value;
        longjmp(*way_out, 1);
    }
    pthread_mutex_lock(&count_lock);
    while (thread_count > 0) pthread_cond_wait(&count_changed, &count_lock);
    pthread_mutex_unlock(&count_lock);
    exit(0);
}

void _pthread_cleanup_push(struct __ptcb *cleanup, void (*function)(void *), void *argument) {
    *cleanup = (struct __ptcb){.__f = function, .__x = argument, .__next = cleanups};
    cleanups = cleanup;
}

void _pthread_cleanup_pop(struct __ptcb *cleanup, int runs) {
    cleanups = cleanup->__next;
    if (runs) cleanup->__f(cleanup->__x);
}
