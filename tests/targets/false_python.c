/* Looks like CPython of the version in TAG, and fills that one's state with pointers that lead in
 * circles, into its own stack and to nowhere. */
#include <stdint.h>

#include "target.h"

enum {
    WORDS = 4096
};

__attribute__((used)) const char tag[] = TAG;
__attribute__((used, section(".PyRuntime"))) volatile uintptr_t runtime[WORDS] = {1};

static uintptr_t random_word(const volatile uintptr_t *on_stack)
{
    switch (random() % 16) {
    case 0:
        return (uintptr_t)random() << random() % 40;
    case 1:
        return 0;
    case 2:
    case 3:
    case 4:
        return (uintptr_t)on_stack;
    default:
        return (uintptr_t)&runtime[random() % (WORDS / 2)];
    }
}

NOINLINE void scramble(void)
{
    volatile uintptr_t on_stack[4];
    for (double end = cpu_ms() + 400; cpu_ms() < end;) {
        for (int i = 0; i < WORDS; i++)
            runtime[i] = on_stack[i % 4] = random_word(on_stack);
        spin(0.3);
    }
}

int main(void)
{
    scramble();
    KEEP_FRAME();
}
