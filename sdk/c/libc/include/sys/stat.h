// Adds what wasi-libc leaves out.

#include_next <sys/stat.h>

#ifndef _PICO_SYS_STAT_H
#define _PICO_SYS_STAT_H

#ifdef __cplusplus
extern "C" {
#endif

mode_t umask(mode_t);

#ifdef __cplusplus
}
#endif

#endif
