// Signals that a program raises itself, and SIGWINCH. A handler runs on the thread that raised or noticed the signal.

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "internal.h"

// A shell reports a death by a signal as this plus the signal's number.
#define KILLED 128

static struct sigaction actions[_NSIG];
static _Thread_local sigset_t blocked;
static _Thread_local sigset_t pending;

static bool is_signal(int number) {
    return number > 0 && number < _NSIG;
}

static bool has_handler(int number) {
    return actions[number].sa_handler != SIG_DFL && actions[number].sa_handler != SIG_IGN;
}

static bool restarts(int number) {
    return actions[number].sa_flags & SA_RESTART;
}

static void take_default_action(int number) {
    switch (number) {
    // Nothing could continue a program that stopped, so the signals that stop one do nothing either.
    case SIGCHLD: case SIGCONT: case SIGURG: case SIGWINCH:
    case SIGSTOP: case SIGTSTP: case SIGTTIN: case SIGTTOU:
        return;
    case SIGABRT:
        abort();
    default:
        _Exit(KILLED + number);
    }
}

int raise(int number) {
    if (!is_signal(number)) return fail(EINVAL);
    if (sigismember(&blocked, number) && number != SIGKILL) return sigaddset(&pending, number);
    struct sigaction action = actions[number];
    if (action.sa_handler == SIG_IGN) return 0;
    if (action.sa_handler == SIG_DFL) {
        take_default_action(number);
        return 0;
    }
    if (action.sa_flags & SA_RESETHAND) actions[number].sa_handler = SIG_DFL;
    if (action.sa_flags & SA_SIGINFO) {
        action.sa_sigaction(number, &(siginfo_t){.si_signo = number}, NULL);
    } else {
        action.sa_handler(number);
    }
    return 0;
}

WEAK int kill(pid_t process, int number) {
    if (process != 0 && process != getpid()) return fail(ESRCH);
    return number == 0 ? 0 : raise(number);
}

int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    if (!is_signal(number)) return fail(EINVAL);
    if (action != NULL && (number == SIGKILL || number == SIGSTOP)) return fail(EINVAL);
    struct sigaction before = actions[number];
    if (action != NULL) actions[number] = *action;
    if (old != NULL) *old = before;
    __pico_hooks.raise = raise;
    __pico_hooks.restarts = restarts;
    __pico_hooks.has_handler = has_handler;
    return 0;
}

WEAK void (*signal(int number, void (*handler)(int)))(int) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    struct sigaction old;
    return sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
    if (set != NULL && how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) return EINVAL;
    sigset_t before = blocked;
    for (int number = 1; set != NULL && number < _NSIG; number++) {
        bool is_named = sigismember(set, number);
        if (is_named && how != SIG_UNBLOCK) {
            sigaddset(&blocked, number);
        } else if (is_named || how == SIG_SETMASK) {
            sigdelset(&blocked, number);
        }
    }
    if (old != NULL) *old = before;
    for (int number = 1; number < _NSIG; number++) {
        if (sigismember(&pending, number) && !sigismember(&blocked, number)) {
            sigdelset(&pending, number);
            raise(number);
        }
    }
    return 0;
}

int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
    return check(pthread_sigmask(how, set, old));
}
