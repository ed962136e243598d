// Adds what wasi-libc leaves out.

#include_next <fcntl.h>

#ifndef _PICO_FCNTL_H
#define _PICO_FCNTL_H

#define O_NDELAY O_NONBLOCK

#endif
