// The old name of poll.h. musl warns of it, which stops a build that has -Werror.

#include <poll.h>
