/* Runs three functions in turn at one address, and lists them in a jitdump file: "first" for 60 %
 * of the time, "second" for 30 % and "third", which is moved there, for 10 %. Each spins on a line
 * of its own in script.txt: 12, 22 and 32.
 *
 * Usage: jit_reuse [WORD...]
 *   buffered  writes the file only at the end      shifted  adds 0x40 to the lines' addresses
 *   late      maps the file only after a round     ticks    says that its times are the CPU's
 *   damaged   spoils the file after a round        cut      leaves its last record unfinished
 *   stranger  gives the file to another user       deleted  removes the file at once
 *   wait      waits for a line before it starts, and before it ends */
#include "target.h"

#include <stdint.h>
#include <sys/mman.h>

enum {
    ROUNDS = 5,
    CODE_SIZE = 0x100,
    LOOP_AT = 0x50,
};

static char **words;
static FILE *dump;

static int has(const char *word)
{
    for (char **at = words; *at; at++)
        if (strcmp(*at, word) == 0)
            return 1;
    return 0;
}

#define PUT(type, ...) fwrite((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), 1, dump)

static void put_head(uint32_t type, size_t body_size)
{
    PUT(uint32_t, type, (uint32_t)(16 + body_size));
    PUT(uint64_t, (uint64_t)(wall_ms() * 1e6));
}

/* With the wrong idea of the shift, the loop would be on the line before or after its own. */
static void put_lines(uint64_t start, uint32_t line)
{
    static const char file[] = "script.txt";
    static const uint64_t offsets[] = {0, LOOP_AT, LOOP_AT + 0x10, CODE_SIZE - 1};
    put_head(2, 16 + 4 * (16 + sizeof file));
    PUT(uint64_t, start, 4);
    for (uint32_t i = 0; i < 4; i++) {
        PUT(uint64_t, start + offsets[i] + (has("shifted") ? 0x40 : 0));
        PUT(uint32_t, line - 1 + i, 0);
        fwrite(file, sizeof file, 1, dump);
    }
}

static uint64_t put_load(const char *code, const char *name, uint32_t line)
{
    static uint64_t index;
    put_lines((uintptr_t)code, line);
    put_head(0, 40 + strlen(name) + 1 + CODE_SIZE);
    PUT(uint32_t, (uint32_t)getpid(), (uint32_t)getpid());
    index++;
    PUT(uint64_t, (uintptr_t)code, (uintptr_t)code, CODE_SIZE, index);
    fwrite(name, strlen(name) + 1, 1, dump);
    fwrite(code, CODE_SIZE, 1, dump);
    return index;
}

static void put_move(const char *from, const char *to, uint64_t index)
{
    put_head(1, 48);
    PUT(uint32_t, (uint32_t)getpid(), (uint32_t)getpid());
    PUT(uint64_t, (uintptr_t)to, (uintptr_t)from, (uintptr_t)to, CODE_SIZE, index);
}

NOINLINE double run(const char *code, double ms)
{
    if (!has("buffered"))
        fflush(dump);
    double start = cpu_ms();
    while (cpu_ms() < start + ms)
        ((void (*)(long))(code + LOOP_AT))(2000000);
    return cpu_ms() - start;
}

static void open_dump(void)
{
    static char buffer[1 << 20];
    char path[64];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    CHECK((dump = fopen(path, "w+")));
    setvbuf(dump, buffer, _IOFBF, sizeof buffer);
    CHECK(!has("stranger") || chown(path, 4242, (gid_t)-1) == 0);
    CHECK(!has("deleted") || unlink(path) == 0);
    PUT(uint32_t, 0x4A695444, 1, 40, 62, 0, (uint32_t)getpid());
    PUT(uint64_t, 0, (uint64_t)has("ticks"));
}

int main(int argc, char **argv)
{
    (void)argc;
    words = argv + 1;
    open_dump();
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(code != MAP_FAILED);
    /* 1: dec %rdi; jnz 1b; ret */
    static const char loop[] = "\x48\xff\xcf\x75\xfb\xc3";
    memcpy(code + LOOP_AT, loop, sizeof loop);
    tell("pid", getpid());
    if (has("wait"))
        getchar();
    double first = 0;
    double second = 0;
    double third = 0;
    for (int round = 0; round < ROUNDS; round++) {
        if (round == has("late"))
            CHECK(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) !=
                  MAP_FAILED);
        if (round == 1 && has("damaged"))
            PUT(uint32_t, 0, 3, 0, 0);
        put_load(code, "first", 12);
        first += run(code, 120);
        uint64_t index = put_load(code + CODE_SIZE, "third", 32);
        put_load(code, "second", 22);
        second += run(code, 60);
        put_move(code + CODE_SIZE, code, index);
        third += run(code, 20);
    }
    if (has("cut"))
        put_head(0, 100);
    fflush(dump);
    tell("first", first);
    tell("second", second);
    tell("third", third);
    if (has("wait"))
        getchar();
    return 0;
}
