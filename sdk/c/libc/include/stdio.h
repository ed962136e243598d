// Adds what wasi-libc leaves out.

#ifndef _PICO_STDIO_H
#define _PICO_STDIO_H

// wasi-libc declares these two as deprecated, since it has neither.
#define tmpfile __wasilibc_tmpfile
#define tmpnam __wasilibc_tmpnam
#include_next <stdio.h>
#undef tmpfile
#undef tmpnam

#define L_tmpnam 20
#define P_tmpdir "/tmp"
#define TMP_MAX 10000

#ifdef __cplusplus
extern "C" {
#endif

FILE *tmpfile(void);
char *tmpnam(char *);
FILE *popen(const char *, const char *);
int pclose(FILE *);

#ifdef __cplusplus
}
#endif

#endif
