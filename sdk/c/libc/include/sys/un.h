// Replaces wasi-libc's, so that programs which name Unix sockets compile. `socket` refuses that family.

#ifndef _SYS_UN_H
#define _SYS_UN_H

#define __NEED_sa_family_t
#include <bits/alltypes.h>

struct sockaddr_un {
    sa_family_t sun_family;
    char sun_path[108];
};

#define SUN_LEN(address) (sizeof(sa_family_t) + __builtin_strlen((address)->sun_path))

#endif
