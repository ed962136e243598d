// Clang gives a meaning to only these two names. No signal mask is saved.

#include_next <setjmp.h>

#ifndef _PICO_SETJMP_H
#define _PICO_SETJMP_H

#define _setjmp setjmp
#define _longjmp longjmp
#define sigsetjmp(buffer, saves_mask) setjmp(buffer)
#define siglongjmp longjmp

#endif
