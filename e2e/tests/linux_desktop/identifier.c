// Has Expat read a document, notes the time, and then draws 16 random bytes in the way that Expat draws its salt. It
// shows the time and those bytes as its terminal's title.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(void) {
    void *expat = dlopen("libexpat.so.1", RTLD_NOW);
    void *(*create)(const char *) = dlsym(expat, "XML_ParserCreate");
    int (*parse)(void *, const char *, int, int) = dlsym(expat, "XML_Parse");
    if (parse(create(NULL), "<a/>", 4, 1) != 1) return 1;

    struct timespec start;
    clock_gettime(CLOCK_REALTIME, &start);
    unsigned long identifier[2];
    arc4random_buf(identifier, sizeof identifier);
    printf("\033]0;drawn %lx %lx\007", start.tv_nsec, identifier[0]);
    fflush(stdout);
    return getchar();
}
