// Adds what wasi-libc leaves out.

#include_next <stdlib.h>

#ifndef _PICO_STDLIB_H
#define _PICO_STDLIB_H

#ifdef __cplusplus
extern "C" {
#endif

int mkstemp(char *);
int mkstemps(char *, int);
char *mkdtemp(char *);

#ifdef __cplusplus
}
#endif

#endif
