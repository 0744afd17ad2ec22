#include "fuzz.h"

#include "symbols/jitdump.h"

static void check_load(const struct jitdump *dump, const struct jit_code_load *load)
{
    const char *name = jitdump_name(dump, load);
    if (load->end < load->start || (name && strlen(name) > JITDUMP_MAX_NAME))
        abort();
    const struct jit_line *line =
        jit_lines_find(&dump->lines, load->lines, (load->end - load->start) / 2);
    uint32_t file = line ? line->file : load->lines.file;
    if (file && strlen(jit_lines_path(&dump->lines, file)) > JIT_MAX_PATH)
        abort();
}

/* The result must not depend on the pieces in which the file is read. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(jitdump_deinit) struct jitdump whole = {0};
    CLEANUP(jitdump_deinit) struct jitdump pieces = {0};
    jitdump_feed(&whole, data, size);
    for (size_t at = 0; at < size; at++)
        jitdump_feed(&pieces, data + at, 1);
    if (whole.state != pieces.state || whole.loads.count != pieces.loads.count ||
        whole.lines.entries.count != pieces.lines.entries.count)
        abort();
    vec_each(load, &whole.loads)
        check_load(&whole, load);
    return 0;
}
