// Adds what wasi-libc leaves out.

#include_next <time.h>

#ifndef _PICO_TIME_H
#define _PICO_TIME_H

#ifdef __cplusplus
extern "C" {
#endif

void tzset(void);

#ifdef __cplusplus
}
#endif

#endif
