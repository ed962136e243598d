// Compresses standard input with four of Zstandard's own worker threads.

#include <stdio.h>
#include <zstd.h>

int main(void) {
    static char input[8 << 20], output[9 << 20];
    size_t length = fread(input, 1, sizeof input, stdin);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (ZSTD_isError(ZSTD_CCtx_setParameter(context, ZSTD_c_nbWorkers, 4))) return 1;
    ZSTD_CCtx_setParameter(context, ZSTD_c_jobSize, 512 << 10);
    length = ZSTD_compress2(context, output, sizeof output, input, length);
    if (ZSTD_isError(length)) return 2;
    fwrite(output, 1, length, stdout);
    return ZSTD_isError(ZSTD_freeCCtx(context));
}
