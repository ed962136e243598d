// All threads have the one policy SCHED_OTHER, whose only priority is 0.

#include <pthread.h>
#include <sched.h>

#include "internal.h"

WEAK int sched_get_priority_min(int policy) {
    return policy == SCHED_OTHER ? 0 : fail(EINVAL);
}

WEAK int sched_get_priority_max(int policy) {
    return sched_get_priority_min(policy);
}

WEAK int pthread_getschedparam(pthread_t thread, int *policy, struct sched_param *parameters) {
    *policy = SCHED_OTHER;
    *parameters = (struct sched_param){.sched_priority = 0};
    return 0;
}

WEAK int pthread_setschedparam(pthread_t thread, int policy, const struct sched_param *parameters) {
    return policy == SCHED_OTHER && parameters->sched_priority == 0 ? 0 : EPERM;
}
