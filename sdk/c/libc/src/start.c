// Enters the folder that `cwd` in pico.toml names. WASI has no working folder, so wasi-libc would start at /.

#include <stdlib.h>
#include <unistd.h>

__attribute__((constructor(101))) void __pico_enter_working_folder(void) {
    const char *folder = getenv("PWD");
    // If there is no such folder, the program stays at /.
    if (folder != NULL && folder[0] == '/') chdir(folder);
}
