// Reads a line with linenoise, a password with no echo, and then waits for the terminal to be resized.

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "linenoise.h"

static volatile sig_atomic_t was_resized;

static void note_resize(int number) {
    was_resized = 1;
}

int main(void) {
    setvbuf(stdout, NULL, _IONBF, 0);
    printf("line: [%s]\n", linenoise("edit> "));

    struct termios plain, quiet;
    tcgetattr(STDIN_FILENO, &plain);
    quiet = plain;
    quiet.c_lflag &= ~ECHO;
    tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
    char password[32] = "";
    FILE *terminal = fopen("/dev/tty", "r+");
    fputs("password?\n", terminal);
    fflush(terminal);
    if (fscanf(terminal, "%31s", password) != 1) return 1;
    printf("password: [%s]\n", password);

    quiet.c_lflag &= ~ICANON;
    quiet.c_cc[VMIN] = 0;
    quiet.c_cc[VTIME] = 1;
    tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
    printf("after a tenth of a second: %zd\n", read(STDIN_FILENO, password, 1));

    quiet.c_cc[VMIN] = 1;
    tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
    sigaction(SIGWINCH, &(struct sigaction){.sa_handler = note_resize}, NULL);
    puts("resize?");
    while (!was_resized && read(STDIN_FILENO, password, 1) < 0 && errno == EINTR) {}
    struct winsize size;
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    tcsetattr(STDIN_FILENO, TCSANOW, &plain);
    printf("size: %d by %d\n", size.ws_col, size.ws_row);
}
