// Forks that all write much of the same addresses, take turns, and change their mappings at random.
#define _GNU_SOURCE
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 3072, FORKS = 3, TURNS = 300, MAX_RUN = 40 };
enum Step { WRITE, CHECK, PROTECT, DISCARD, REPLACE, MOVE, FORK, SEND, STEPS };

static const int WRITABLE = PROT_READ | PROT_WRITE;
static const int PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS;
static char *memory;
// What the first word of each page should be.
static long expected[PAGES];

static long *page(int number) { return (long *)(memory + (long)number * PAGE); }

static void fill(int first, int count) {
    for (int number = first; number < first + count; number++) {
        expected[number] = random();
        *page(number) = expected[number];
    }
}

static void expect_zeroes(int first, int count) {
    for (int number = first; number < first + count; number++) expected[number] = 0;
}

static void check(int first, int count) {
    for (int number = first; number < first + count; number++) assert(*page(number) == expected[number]);
}

static void expect_success(void) {
    int status;
    assert(wait(&status) > 0 && status == 0);
}

static void move_away_and_back(int first) {
    const int flags = MREMAP_MAYMOVE | MREMAP_FIXED;
    void *away = mmap(NULL, PAGE, PROT_NONE, PRIVATE, -1, 0);
    assert(mremap(page(first), PAGE, PAGE, flags, away) == away);
    assert(mremap(away, PAGE, PAGE, flags, page(first)) == page(first));
}

static void check_in_a_fork(int first, int count) {
    if (fork() == 0) {
        check(first, count);
        fill(first, count);
        _exit(0);
    }
    expect_success();
}

static void send_through_a_pipe(int first) {
    int ends[2];
    long word;
    assert(pipe(ends) == 0);
    assert(write(ends[1], page(first), sizeof word) == sizeof word);
    assert(read(ends[0], &word, sizeof word) == sizeof word && word == expected[first]);
    close(ends[0]);
    close(ends[1]);
}

static void take_a_step(void) {
    const int count = 1 + random() % MAX_RUN;
    const int first = random() % (PAGES - count);
    const long size = (long)count * PAGE;
    switch (random() % STEPS) {
    case WRITE:
        fill(first, count);
        break;
    case PROTECT:
        assert(mprotect(page(first), size, PROT_READ) == 0);
        assert(mprotect(page(first), size, WRITABLE) == 0);
        break;
    case DISCARD:
        assert(madvise(page(first), size, MADV_DONTNEED) == 0);
        expect_zeroes(first, count);
        break;
    case REPLACE:
        assert(mmap(page(first), size, WRITABLE, PRIVATE | MAP_FIXED, -1, 0) == page(first));
        expect_zeroes(first, count);
        break;
    case MOVE:
        move_away_and_back(first);
        break;
    case FORK:
        check_in_a_fork(first, count);
        break;
    case SEND:
        send_through_a_pipe(first);
        break;
    }
    check(first, count);
}

// Each turn begins with a byte from the fork before, and ends with one to the fork after.
static void take_turns(int seed, int before, int after) {
    char baton;
    srandom(seed);
    fill(0, PAGES);
    for (int turn = 0; turn < TURNS; turn++) {
        assert(read(before, &baton, 1) == 1);
        take_a_step();
        take_a_step();
        assert(write(after, &baton, 1) == 1);
    }
    check(0, PAGES);
}

int main(void) {
    int ring[FORKS][2];
    memory = mmap(NULL, (long)PAGES * PAGE, WRITABLE, PRIVATE, -1, 0);
    fill(0, PAGES);
    for (int number = 0; number < FORKS; number++) assert(pipe(ring[number]) == 0);
    assert(write(ring[0][1], "", 1) == 1);
    for (int number = 0; number < FORKS; number++) {
        if (fork() == 0) {
            take_turns(number + 2, ring[number][0], ring[(number + 1) % FORKS][1]);
            return 0;
        }
    }
    for (int number = 0; number < FORKS; number++) expect_success();
    check(0, PAGES);
    puts("each kept its own");
}
