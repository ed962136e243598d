// The three functions that Clang calls in place of `setjmp` and `longjmp`. A jump is a Wasm exception, which each
// function that has called `setjmp` catches, and throws again unless the jump is its own.

#include <stdint.h>

// Clang's number for the tag __c_longjmp.
#define LONGJMP_TAG 1

// It lies in the program's jmp_buf.
struct target {
    // Tells one call of a function from the others that are under way.
    void *invocation;
    // Which `setjmp` in that function.
    uint32_t label;
    // The exception's value, in the layout that Clang expects.
    struct {
        struct target *target;
        int value;
    } jump;
};

void __wasm_setjmp(struct target *target, uint32_t label, void *invocation) {
    target->invocation = invocation;
    target->label = label;
}

uint32_t __wasm_setjmp_test(struct target *target, void *invocation) {
    return target->invocation == invocation ? target->label : 0;
}

void __wasm_longjmp(struct target *target, int value) {
    target->jump.target = target;
    target->jump.value = value == 0 ? 1 : value;
    __builtin_wasm_throw(LONGJMP_TAG, &target->jump);
}
