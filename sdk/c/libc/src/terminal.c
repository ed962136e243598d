// termios. The terminal has three modes, and the settings that lie between those are carried out here.

#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "internal.h"

#define CONTROL(letter) ((letter) & 0x1f)
#define DELETE 0x7f
#define LONGEST_LINE 4096

static struct termios settings = {
    .c_iflag = ICRNL | IXON | IUTF8,
    .c_oflag = OPOST | ONLCR,
    .c_cflag = B38400 | CS8 | CREAD,
    .c_lflag = ISIG | ICANON | ECHO | ECHOE | ECHOK | IEXTEN,
    .c_cc = {
        [VINTR] = CONTROL('C'), [VQUIT] = CONTROL('\\'), [VERASE] = DELETE, [VKILL] = CONTROL('U'),
        [VEOF] = CONTROL('D'), [VMIN] = 1, [VSTART] = CONTROL('Q'), [VSTOP] = CONTROL('S'),
        [VSUSP] = CONTROL('Z'), [VWERASE] = CONTROL('W'),
    },
};
static uint32_t mode = PICO_TERMINAL_LINES;

// A line that was typed with no echo, as a password is, and that the program has yet to read all of.
static struct {
    char bytes[LONGEST_LINE];
    size_t length;
    bool is_complete;
} hidden;

static uint32_t mode_for(const struct termios *wanted) {
    if (wanted->c_lflag & ICANON && wanted->c_lflag & ECHO) return PICO_TERMINAL_LINES;
    return wanted->c_lflag & ISIG ? PICO_TERMINAL_KEYS : PICO_TERMINAL_RAW;
}

// Returns 0 if nothing comes in time.
static ssize_t read_keys(char *bytes, size_t capacity, int64_t timeout) {
    int ready = __pico_await(STDIN_FILENO, POLLIN, timeout);
    if (ready <= 0) return ready;
    ssize_t length = __pico_read_plainly(STDIN_FILENO, &(struct iovec){.iov_base = bytes, .iov_len = capacity}, 1);
    bool maps_returns = mode != PICO_TERMINAL_LINES && settings.c_iflag & ICRNL;
    for (ssize_t index = 0; maps_returns && index < length; index++) {
        if (bytes[index] == '\r') bytes[index] = '\n';
    }
    return length;
}

static void erase_character(void) {
    // The later bytes of a character in UTF-8 start with the bits 10.
    while (hidden.length > 0 && (hidden.bytes[--hidden.length] & 0xc0) == 0x80) {}
}

static ssize_t read_hidden_line(char *bytes, size_t capacity) {
    while (!hidden.is_complete) {
        char key;
        ssize_t count = read_keys(&key, 1, PICO_FOREVER);
        if (count < 0) return -1;
        if (count == 0 || key == settings.c_cc[VEOF]) {
            hidden.is_complete = true;
        } else if (key == settings.c_cc[VERASE] || key == '\b') {
            erase_character();
        } else if (key == settings.c_cc[VKILL]) {
            hidden.length = 0;
        } else {
            hidden.bytes[hidden.length++] = key;
            hidden.is_complete = key == '\n' || hidden.length == LONGEST_LINE;
        }
    }
    size_t length = hidden.length < capacity ? hidden.length : capacity;
    memcpy(bytes, hidden.bytes, length);
    hidden.length -= length;
    memmove(hidden.bytes, hidden.bytes + length, hidden.length);
    hidden.is_complete = hidden.length > 0;
    return length;
}

// Waits as VMIN and VTIME say.
static ssize_t read_unedited(char *bytes, size_t capacity) {
    size_t least = settings.c_cc[VMIN] < capacity ? settings.c_cc[VMIN] : capacity;
    int64_t patience = settings.c_cc[VTIME] * 100 * MILLISECOND;
    ssize_t length = read_keys(bytes, capacity, least == 0 ? patience : PICO_FOREVER);
    while (length > 0 && (size_t)length < least) {
        ssize_t more = read_keys(bytes + length, capacity - length, patience == 0 ? PICO_FOREVER : patience);
        if (more <= 0) break;
        length += more;
    }
    if (length > 0 && settings.c_lflag & ECHO) write(STDOUT_FILENO, bytes, length);
    return length;
}

static ssize_t read_terminal(char *bytes, size_t capacity) {
    if (hidden.is_complete) return read_hidden_line(bytes, capacity);
    if (mode == PICO_TERMINAL_LINES) return read_keys(bytes, capacity, PICO_FOREVER);
    return settings.c_lflag & ICANON ? read_hidden_line(bytes, capacity) : read_unedited(bytes, capacity);
}

static bool write_all(int fd, const char *bytes, size_t length) {
    while (length > 0) {
        ssize_t done = __pico_write_plainly(fd, &(struct iovec){.iov_base = (char *)bytes, .iov_len = length}, 1);
        if (done < 0) return false;
        bytes += done;
        length -= done;
    }
    return true;
}

// A raw terminal changes no output, though the program may have left ONLCR on.
static ssize_t write_terminal(int fd, const struct iovec *pieces, int count) {
    // On Linux a terminal's descriptors all go both ways, and some line editors draw on the one that they read.
    if (fd == STDIN_FILENO && isatty(fd)) fd = isatty(STDOUT_FILENO) ? STDOUT_FILENO : STDERR_FILENO;
    bool adds_returns = mode == PICO_TERMINAL_RAW && settings.c_oflag & OPOST && settings.c_oflag & ONLCR;
    if (!adds_returns || !isatty(fd)) return __pico_write_plainly(fd, pieces, count);
    ssize_t total = 0;
    for (const struct iovec *piece = pieces; piece < pieces + count; piece++) {
        const char *rest = piece->iov_base;
        const char *end = rest + piece->iov_len;
        for (const char *newline; (newline = memchr(rest, '\n', end - rest)) != NULL; rest = newline + 1) {
            if (!write_all(fd, rest, newline - rest) || !write_all(fd, "\r\n", 2)) return -1;
        }
        if (!write_all(fd, rest, end - rest)) return -1;
        total += piece->iov_len;
    }
    return total;
}

static bool take_resize(void) {
    uint32_t has_resized = 0;
    return pico_terminal_resize_take(&has_resized) == 0 && has_resized;
}

static int require_terminal(int fd) {
    if (!isatty(fd)) return -1;
    __pico_hooks.take_resize = take_resize;
    __pico_hooks.write_terminal = write_terminal;
    if (isatty(STDIN_FILENO)) __pico_hooks.read_terminal = read_terminal;
    return 0;
}

int tcgetattr(int fd, struct termios *out) {
    if (require_terminal(fd) != 0) return -1;
    *out = settings;
    return 0;
}

// Keys that were typed ahead are kept even for TCSAFLUSH. On Linux they would be lost.
int tcsetattr(int fd, int when, const struct termios *wanted) {
    if (when != TCSANOW && when != TCSADRAIN && when != TCSAFLUSH) return fail(EINVAL);
    if (require_terminal(fd) != 0) return -1;
    if (mode_for(wanted) != mode && check(pico_terminal_mode_set(mode_for(wanted))) != 0) return -1;
    mode = mode_for(wanted);
    settings = *wanted;
    return 0;
}

int tcgetwinsize(int fd, struct winsize *out) {
    pico_terminal_size size;
    if (require_terminal(fd) != 0 || check(pico_terminal_size_get(&size)) != 0) return -1;
    *out = (struct winsize){.ws_col = size.columns, .ws_row = size.rows};
    return 0;
}

// Output is never held back, so there is none to wait for or to drop.
int tcdrain(int fd) {
    return require_terminal(fd);
}

int tcflush(int fd, int queue) {
    if (require_terminal(fd) != 0) return -1;
    char dropped[256];
    while (queue != TCOFLUSH && isatty(STDIN_FILENO) && read_keys(dropped, sizeof dropped, 0) > 0) {}
    return 0;
}

WEAK char *ttyname(int fd) {
    return isatty(fd) ? "/dev/tty" : NULL;
}
