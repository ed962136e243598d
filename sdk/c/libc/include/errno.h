// Adds names that socket programs compare errors with. No call returns these.

#include_next <errno.h>

#ifndef _PICO_ERRNO_H
#define _PICO_ERRNO_H

#define EHOSTDOWN 100
#define EPFNOSUPPORT 101
#define ESHUTDOWN 102
#define ESOCKTNOSUPPORT 103
#define ETOOMANYREFS 104

#endif
