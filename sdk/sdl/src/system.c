// Where a program's files are, and opening links.

#include "SDL_internal.h"

#include <errno.h>
#include <pico.h>
#include <sys/stat.h>

#include "SDL_filesystem.h"
#include "misc/SDL_sysurl.h"

char *SDL_GetBasePath(void) {
    return SDL_strdup("/app/");
}

// No other app shares /data, so the organisation's name is not needed.
char *SDL_GetPrefPath(const char *organisation, const char *app) {
    char *path;
    if (app == NULL) {
        SDL_InvalidParamError("app");
        return NULL;
    }
    if (SDL_asprintf(&path, "/data/%s/", app) < 0) {
        SDL_OutOfMemory();
        return NULL;
    }
    if (mkdir(path, 0700) == 0 || errno == EEXIST) return path;
    SDL_SetError("Can't make %s: %s", path, strerror(errno));
    SDL_free(path);
    return NULL;
}

int SDL_SYS_OpenURL(const char *link) {
    int error = pico_link_open(link, SDL_strlen(link));
    return error == 0 ? 0 : SDL_SetError("Can't open %s: %s", link, strerror(error));
}
