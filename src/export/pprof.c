/* pprof's profile.proto, gzipped. */

#include "base/gzip.h"
#include "base/intern.h"
#include "export/export.h"
#include "spr/varint.h"

/* The numbers of the fields that are used, a message to a line. */
/* clang-format off */
enum {
    PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
        PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD,
        PROFILE_DEFAULT_TYPE = 14,
    TYPE_NAME = 1, TYPE_UNIT,
    SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL,
    LABEL_KEY = 1, LABEL_TEXT,
    MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_FILE = 5, MAPPING_BUILD_ID,
        MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINES,
    LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE,
    LINE_FUNCTION = 1, LINE_NUMBER,
    FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4, FUNCTION_LINE,
};
/* clang-format on */

typedef VEC(uint8_t) message;

struct pprof {
    const struct view *view;
    message profile;
    struct intern_table strings, mappings, functions, locations;
    uint32_t *stack_locations;         /* of their innermost frames, by the profile's ids */
    VEC(const struct measure *) types; /* after the count of samples */
};

static void put_varint(message *out, uint64_t value)
{
    vec_reserve(out, out->count + MAX_VARINT_SIZE);
    out->count += varint_put(out->items + out->count, value);
}

static void put_number(message *out, uint64_t field, uint64_t value)
{
    put_varint(out, field << 3);
    put_varint(out, value);
}

static void put_bytes(message *out, uint64_t field, const void *bytes, size_t size)
{
    put_varint(out, field << 3 | 2);
    put_varint(out, size);
    vec_append(out, bytes, size);
}

/* Takes `inner`. */
static void put_message(message *out, uint64_t field, message inner)
{
    put_bytes(out, field, inner.items, inner.count);
    vec_deinit(&inner);
}

/* A message of numbers, given as [FIELD] = NUMBER. */
#define NUMBERS(...) numbers((uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})))

static message numbers(const uint64_t *by_field, size_t count)
{
    message out = {0};
    for (size_t field = 1; field < count; field++)
        if (by_field[field])
            put_number(&out, field, by_field[field]);
    return out;
}

static uint64_t string_of(struct pprof *pprof, const char *text)
{
    bool added;
    uint32_t number = intern(&pprof->strings, text, strlen(text), &added);
    if (added)
        put_bytes(&pprof->profile, PROFILE_STRING, text, strlen(text));
    return number - 1;
}

/* A mapping of the whole address space tells pprof that addresses are as the module was linked. The
 * flags say that it has its names, so that pprof does not look for the binary. */
static uint64_t mapping_of(struct pprof *pprof, const char *path, const char *build_id)
{
    uint64_t file = string_of(pprof, path);
    uint64_t build = string_of(pprof, build_id);
    bool added;
    const uint64_t key[] = {file, build};
    uint64_t id = intern(&pprof->mappings, key, sizeof key, &added);
    if (added)
        put_message(&pprof->profile, PROFILE_MAPPING,
                    NUMBERS([MAPPING_ID] = id, [MAPPING_LIMIT] = UINT64_MAX, [MAPPING_FILE] = file,
                            [MAPPING_BUILD_ID] = build, [MAPPING_HAS_FUNCTIONS] = true,
                            [MAPPING_HAS_FILES] = true, [MAPPING_HAS_LINES] = true,
                            [MAPPING_HAS_INLINES] = true));
    return id;
}

static uint64_t function_of(struct pprof *pprof, const struct node *node)
{
    const struct function *function = &pprof->view->functions.items[node->function];
    uint64_t name = string_of(pprof, function->name);
    uint64_t file = string_of(pprof, node->file ? profile_text(pprof->view->profile, node->file)
                                                : function->file);
    bool added;
    const uint64_t key[] = {name, file, function->line};
    uint64_t id = intern(&pprof->functions, key, sizeof key, &added);
    if (added)
        put_message(&pprof->profile, PROFILE_FUNCTION,
                    NUMBERS([FUNCTION_ID] = id, [FUNCTION_NAME] = name, [FUNCTION_FILE] = file,
                            [FUNCTION_LINE] = function->line));
    return id;
}

/* Its lines are the nodes from `inner` outward, up to `caller` and without it. */
static uint32_t location_of(struct pprof *pprof, uint64_t mapping, uint64_t address, uint32_t inner,
                            uint32_t caller)
{
    message location = NUMBERS([LOCATION_MAPPING] = mapping, [LOCATION_ADDRESS] = address);
    const struct node *nodes = pprof->view->nodes.items;
    for (uint32_t at = inner; at && at != caller; at = nodes[at].parent) {
        uint64_t function = function_of(pprof, &nodes[at]);
        put_message(&location, LOCATION_LINE,
                    NUMBERS([LINE_FUNCTION] = function, [LINE_NUMBER] = nodes[at].line));
    }
    bool added;
    uint32_t id = intern(&pprof->locations, location.items, location.count, &added);
    put_number(&location, LOCATION_ID, id);
    if (added)
        put_bytes(&pprof->profile, PROFILE_LOCATION, location.items, location.count);
    vec_deinit(&location);
    return id;
}

/* That of a stack's innermost frame; 0 if the filters hide it. */
static uint32_t location_of_frame(struct pprof *pprof, uint32_t id)
{
    const struct profile *profile = pprof->view->profile;
    const struct stack *stack = &profile->stacks.items[id];
    uint32_t inner = pprof->view->stacks.items[id].node;
    uint32_t caller = pprof->view->stacks.items[stack->caller].node;
    if (inner == caller || pprof->stack_locations[id])
        return pprof->stack_locations[id];
    const struct frame *frame = &profile->frames.items[stack->frame];
    const struct spr_module *module = &profile->modules.items[frame->module];
    uint64_t mapping = mapping_of(pprof, profile_text(profile, module->path),
                                  profile_text(profile, module->build_id));
    bool has_address = frame->kind == FRAME_NATIVE || frame->kind == FRAME_JIT;
    return pprof->stack_locations[id] =
               location_of(pprof, mapping, has_address ? frame->address : 0, inner, caller);
}

/* The nodes that lie inside the stack's own, such as the kernel's, have no addresses. */
static message locations_of(struct pprof *pprof, uint32_t stack, uint32_t leaf)
{
    const struct view *view = pprof->view;
    message locations = {0};
    for (uint32_t node = leaf; node && node != view->stacks.items[stack].node;) {
        uint32_t parent = view->nodes.items[node].parent;
        uint64_t mapping = mapping_of(pprof, view_function(view, node)->module, "");
        put_varint(&locations, location_of(pprof, mapping, 0, node, parent));
        node = parent;
    }
    for (; stack; stack = view->profile->stacks.items[stack].caller) {
        uint32_t location = location_of_frame(pprof, stack);
        if (location)
            put_varint(&locations, location);
    }
    return locations;
}

static void put_label(struct pprof *pprof, message *sample, const char *key, uint64_t string)
{
    uint64_t key_id = string_of(pprof, key);
    uint64_t text_id = string_of(pprof, profile_text(pprof->view->profile, string));
    put_message(sample, SAMPLE_LABEL, NUMBERS([LABEL_KEY] = key_id, [LABEL_TEXT] = text_id));
}

static void put_type(struct pprof *pprof, uint64_t field, const char *name, const char *unit)
{
    uint64_t name_id = string_of(pprof, name);
    uint64_t unit_id = string_of(pprof, unit);
    put_message(&pprof->profile, field, NUMBERS([TYPE_NAME] = name_id, [TYPE_UNIT] = unit_id));
}

static const char *type_name(const struct profile *profile, const struct measure *measure)
{
    return profile->unit.is_time || measure != &running_time ? measure->key : profile->unit.name;
}

struct stack_sum {
    uint32_t thread, stack, node;
    uint64_t running_count;
    struct values values;
};

static void put_sum(struct pprof *pprof, const struct stack_sum *sum)
{
    const struct view *view = pprof->view;
    message sample = {0};
    put_message(&sample, SAMPLE_LOCATIONS, locations_of(pprof, sum->stack, sum->node));
    put_number(&sample, SAMPLE_VALUES, sum->running_count);
    vec_each(type, &pprof->types)
        put_number(&sample, SAMPLE_VALUES, values_sum(sum->values, *type));
    put_label(pprof, &sample, "process", profile_process_of(view->profile, sum->thread)->name);
    put_label(pprof, &sample, "thread", view->profile->threads.items[sum->thread].name);
    put_message(&pprof->profile, PROFILE_SAMPLE, sample);
}

/* One for each thread and stack. */
static void put_samples(struct pprof *pprof)
{
    VEC(struct stack_sum) sums = {0};
    struct intern_table sum_at = {0};
    vec_each(sample, &pprof->view->profile->samples) {
        uint64_t value = view_value(pprof->view, sample);
        if (!value)
            continue;
        uint32_t node = view_node(pprof->view, sample);
        const uint32_t key[] = {sample->thread, sample->stack, node};
        uint32_t number = intern(&sum_at, key, sizeof key, NULL);
        vec_extend(&sums, number);
        struct stack_sum *sum = &sums.items[number - 1];
        sum->thread = sample->thread;
        sum->stack = sample->stack;
        sum->node = node;
        sum->running_count += kind_is_running(sample->kind) ? sample->count : 0;
        sum->values.of[sample->kind] += value;
    }
    intern_deinit(&sum_at);
    vec_each(sum, &sums)
        put_sum(pprof, sum);
    vec_deinit(&sums);
}

/* Scripts choose a type by its place too, so those that every file has come first. */
static void choose_types(struct pprof *pprof)
{
    const struct view *view = pprof->view;
    const struct measure *types[] = {&running_time,
                                     measure_of(VALUE_WAIT),
                                     &all_time,
                                     measure_of(VALUE_USER),
                                     measure_of(VALUE_KERNEL),
                                     measure_of(VALUE_RUNNABLE),
                                     &wall_time};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (profile_knows(view->profile, types[i]))
            vec_push(&pprof->types, types[i]);
    if (!profile_knows(view->profile, view->measure) || view->measure == measure_of(VALUE_IDLE))
        vec_push(&pprof->types, view->measure);
}

void export_pprof(FILE *out, const struct view *view)
{
    const struct profile *profile = view->profile;
    const char *unit = profile->unit.is_time    ? profile->unit.name
                       : profile->unit.is_bytes ? "bytes"
                                                : "count";
    AUTO_FREE uint32_t *stack_locations = ecalloc(profile->stacks.count, sizeof *stack_locations);
    struct pprof pprof = {.view = view, .stack_locations = stack_locations};
    string_of(&pprof, "");
    string_of(&pprof, unit);
    put_type(&pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
    choose_types(&pprof);
    vec_each(type, &pprof.types)
        put_type(&pprof, PROFILE_SAMPLE_TYPE, type_name(profile, *type), unit);
    put_type(&pprof, PROFILE_PERIOD_TYPE, type_name(profile, &running_time), unit);
    put_number(&pprof.profile, PROFILE_DEFAULT_TYPE,
               string_of(&pprof, type_name(profile, view->measure)));
    put_number(&pprof.profile, PROFILE_PERIOD, profile_sample_weight(profile));
    put_number(&pprof.profile, PROFILE_TIME, profile->run.unix_time_ns);
    put_number(&pprof.profile, PROFILE_DURATION, profile->duration_ns);
    put_samples(&pprof);
    size_t size;
    AUTO_FREE uint8_t *packed = gzip_bytes(pprof.profile.items, pprof.profile.count, &size);
    fwrite(packed, 1, size, out);
    vec_deinit(&pprof.profile);
    vec_deinit(&pprof.types);
    intern_deinit(&pprof.strings);
    intern_deinit(&pprof.mappings);
    intern_deinit(&pprof.functions);
    intern_deinit(&pprof.locations);
}
