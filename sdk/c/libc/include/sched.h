// Replaces wasi-libc's, which lacks policies and priorities.

#ifndef _SCHED_H
#define _SCHED_H

#define __NEED_struct_timespec
#define __NEED_pid_t
#define __NEED_time_t
#include <bits/alltypes.h>

#define SCHED_OTHER 0
#define SCHED_FIFO 1
#define SCHED_RR 2

struct sched_param {
    int sched_priority;
};

#ifdef __cplusplus
extern "C" {
#endif

int sched_get_priority_max(int);
int sched_get_priority_min(int);
int sched_yield(void);

#ifdef __cplusplus
}
#endif

#endif
