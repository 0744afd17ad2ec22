/* The .spr reader, and all that works from what it has read. An input without the magic is taken
 * as one chunk's records, since a fuzzer would never get past the checksum. */
#include "fuzz.h"

#include <zstd.h>

#include "base/clock.h"
#include "export/export.h"
#include "profile/merge.h"
#include "report/report.h"
#include "report/summary.h"
#include "viewer/page.h"

static void show(const struct profile *profile, size_t variant)
{
    struct filter filter = {.state = STATE_APART,
                            .level = LEVEL_STATEMENT,
                            .to_ns = NEVER,
                            .hide_runtime = variant & 1,
                            .fold_inlines = variant & 2,
                            .full_names = variant & 4,
                            .kernel_frames = variant & 16};
    CLEANUP(view_deinit) struct view view;
    error_destroy(view_init(&view, profile, &filter));
    AUTO_FCLOSE FILE *out = fopen("/dev/null", "w");
    struct style style = {out, 80, true, true};
    struct report_request request = {.format = (int)(variant % 3),
                                     .grouping = (int)(variant / 3 % (BY_RANK + 1)),
                                     .tree = (int)(variant / 8 % 3) - 1,
                                     .table = NOT_CHOSEN,
                                     .min_percent = 1};
    summary_print(&style, &view, "x.spr");
    error_destroy(report_print(&style, &view, &request));
    export_folded(out, &view);
    free(export_trace(out, &view, DIALECT_COMMON, 4000));
    free(export_trace(out, &view, DIALECT_CATAPULT, 4000));
    export_pprof(out, &view);
    export_callgrind(out, &view);
    export_gecko(out, &view);
    page_print(out, &view, false, NULL);
    CLEANUP(comparison_deinit) struct comparison comparison;
    comparison_init(&comparison, &view, &view, true);
    export_flame_graph(out, &view);
    export_flame_graph_of_diff(out, comparison.leading);
    struct spr_writer *writer = spr_writer_create(-1, profile_version(profile));
    struct merger *merger = merger_create(writer);
    merger_add(merger, profile);
    merger_finish(merger);
    spr_writer_finish(writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    VEC(uint8_t) bytes = {0};
    if (size >= SPR_MAGIC_SIZE && memcmp(data, SPR_MAGIC, SPR_MAGIC_SIZE) == 0) {
        vec_append(&bytes, data, size);
    } else {
        vec_append(&bytes, SPR_MAGIC "\1\0\0\0", SPR_HEADER_SIZE);
        AUTO_FREE uint8_t *packed = ecalloc(ZSTD_compressBound(size), 1);
        size_t stored = ZSTD_compress(packed, ZSTD_compressBound(size), data, size, -5);
        uint32_t header[4] = {SPR_CHUNK_RECORDS, (uint32_t)stored, (uint32_t)size};
        header[3] = spr_chunk_checksum((const uint8_t *)header, packed, stored);
        vec_append(&bytes, header, sizeof header);
        vec_append(&bytes, packed, stored);
    }
    AUTO_FREE uint8_t *owned = bytes.items;
    FILE *file = fmemopen(owned, bytes.count, "r");
    CLEANUP(profile_deinit) struct profile profile;
    AUTO_ERROR struct error *error = profile_read(&profile, file, (enum summing)(size % 3));
    if (!error)
        show(&profile, size);
    return 0;
}
