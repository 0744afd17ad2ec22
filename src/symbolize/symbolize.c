#include "symbolize/symbolize.h"

#include "base/clock.h"
#include "base/text.h"
#include "symbolize/copy.h"
#include "symbolize/module_file.h"
#include "symbolize/old_names.h"

typedef VEC(uint32_t) id_list;

/* One build at one path. A file may list it as several modules. */
struct build {
    id_list modules, locks;
};

struct module_state {
    id_list frames;
    bool has_new_notes;
};

struct job {
    const struct profile *profile;
    struct debug_search search;
    struct spr_writer *writer;
    struct copy copy;
    VEC(struct build) builds;
    VEC(struct module_state) modules; /* by id */
    struct map names_with_lines;      /* by the hash of a module's file name */
};

static uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}

/* A lock's name tells only its module's file name, so it is left alone if two builds have that. */
static void gather_locks(struct job *job, const struct map *builds_by_name)
{
    for (uint32_t id = 1; id < job->profile->locks.locks.count; id++) {
        uint64_t address;
        AUTO_FREE char *name = recorded_lock_place(job->profile, id, &address);
        uint64_t number = name ? map_get(builds_by_name, hash_text(name)).number : 0;
        if (number && number <= job->builds.count)
            vec_push(&job->builds.items[number - 1].locks, id);
    }
}

static void gather_builds(struct job *job)
{
    const struct profile *profile = job->profile;
    CLEANUP(map_deinit) struct map numbers = {0};
    CLEANUP(map_deinit) struct map builds_by_name = {0};
    for (uint32_t id = 1; id < profile->modules.count; id++) {
        if (!module_is_native(profile, id))
            continue;
        const struct spr_module *module = &profile->modules.items[id];
        const uint32_t *strings = job->copy.string_ids;
        uint32_t number =
            intern_u64(&numbers, map_pair(strings[module->path], strings[module->build_id]));
        vec_extend(&job->builds, number);
        vec_push(&job->builds.items[number - 1].modules, id);
        uint64_t name = hash_text(path_name(profile_text(profile, module->path)));
        uint64_t namesake = map_get(&builds_by_name, name).number;
        map_put_number(&builds_by_name, name, namesake && namesake != number ? UINT64_MAX : number);
    }
    vec_extend(&job->modules, profile->modules.count);
    for (uint32_t id = 1; id < profile->frames.count; id++)
        if (profile->frames.items[id].kind == FRAME_NATIVE)
            vec_push(&job->modules.items[profile->frames.items[id].module].frames, id);
    gather_locks(job, &builds_by_name);
}

/* DETAIL_NONE if the frame is to stay as it is. Only the code shows a gate, and that may be gone.
 */
static enum detail offered_detail(const struct job *job, struct resolver *resolver, uint32_t frame)
{
    if (!resolver || recorded_as_gate(job->profile, frame))
        return DETAIL_NONE;
    return resolver_detail(resolver, job->profile->frames.items[frame].address);
}

/* Whether the recording had DWARF that is not here. */
static bool knew_more(const struct job *job, struct resolver *resolver, const id_list *frames)
{
    vec_each(frame, frames) {
        enum detail old = recorded_detail(job->profile, *frame);
        if (old >= DETAIL_LINE && offered_detail(job, resolver, *frame) < old)
            return true;
    }
    return false;
}

/* `resolver` is NULL if no file was found. */
static void name_frames(struct job *job, struct resolver *resolver, uint32_t module,
                        struct module_outcome *outcome)
{
    struct module_state *state = &job->modules.items[module];
    state->has_new_notes = resolver && !knew_more(job, resolver, &state->frames);
    if (resolver)
        (state->has_new_notes ? resolver_restart : resolver_set_module)(resolver, module);
    vec_each(frame, &state->frames) {
        enum detail old = recorded_detail(job->profile, *frame);
        enum detail offered = offered_detail(job, resolver, *frame);
        /* A bare address is counted from its function's start, which only the code shows. */
        bool is_as_good = offered == old && offered > DETAIL_ADDRESS && state->has_new_notes;
        bool is_renamed = offered > old || is_as_good;
        uint32_t site = is_renamed
                            ? resolver_site(resolver, job->profile->frames.items[*frame].address)
                            : copy_site(&job->copy, recorded_site(job->profile, *frame));
        if (site)
            SPR_WRITE(job->writer, SPR_FRAME_SITE, frame_site, .frame = *frame, .site = site);
        outcome->is_renamed |= is_renamed;
        outcome->has_gained |= offered > old && offered > DETAIL_ADDRESS;
        outcome->has_lines |= old >= DETAIL_LINE;
    }
}

static void name_locks(struct job *job, struct resolver *resolver, const id_list *locks,
                       struct module_outcome *outcome)
{
    vec_each(lock, locks) {
        uint64_t address = 0;
        free(recorded_lock_place(job->profile, *lock, &address));
        AUTO_FREE char *name = resolver_variable(resolver, address);
        if (name && *name == '[')
            continue;
        SPR_WRITE(job->writer, SPR_LOCK_NAME, lock_name, .lock = *lock,
                  .name = spr_write_string(job->writer, name));
        outcome->is_renamed = outcome->has_gained = true;
    }
}

/* A file may have been copied long after it was built, but that was before it was recorded. */
static time_t built_at(const struct profile *profile, const struct module_file *file)
{
    time_t recorded = (time_t)(profile->run.unix_time_ns / SECOND);
    return recorded && recorded < file->modified ? recorded : file->modified;
}

static void describe_source(struct module_outcome *outcome, const struct module_file *file,
                            const struct resolver *resolver)
{
    const struct debug_file *debug = resolver_debug_file(resolver);
    outcome->has_lines |= debug->dwarf || debug->go.header.function_count;
    outcome->source = estrdup(debug->separate_path ?: file->path);
    if (debug->fault.trouble == DEBUG_STALE) {
        free(outcome->refused);
        outcome->refused = estrdup(debug->fault.path);
    }
    bool says_more = debug->dwarf || debug->fault.trouble == DEBUG_UNREADABLE;
    if (resolver_note(resolver) && says_more)
        outcome->note = estrdup(resolver_note(resolver));
}

static struct module_outcome name_build(struct job *job, const struct build *build)
{
    const struct profile *profile = job->profile;
    const struct spr_module *record = &profile->modules.items[build->modules.items[0]];
    struct module_outcome outcome = {.path = profile_text(profile, record->path),
                                     .build_id = profile_text(profile, record->build_id)};
    struct debug_search search = job->search;
    search.path = job->copy.paths[record->path];
    CLEANUP(module_file_deinit) struct module_file file;
    module_file_find(&file, &search, outcome.build_id);
    outcome.refused = TAKE(file.refused);
    struct resolver *resolver = file.path ? resolver_open(&job->copy.catalog, &file.contents,
                                                          search, built_at(profile, &file))
                                          : NULL;
    vec_each(module, &build->modules)
        name_frames(job, resolver, *module, &outcome);
    if (resolver) {
        name_locks(job, resolver, &build->locks, &outcome);
        describe_source(&outcome, &file, resolver);
    }
    resolver_destroy(resolver);
    if (outcome.has_lines)
        map_put_number(&job->names_with_lines, hash_text(path_name(outcome.path)), 1);
    return outcome;
}

static bool is_outdated(const struct job *job, const struct spr_note *note, bool lacks_lines)
{
    if (note->module)
        return job->modules.items[note->module].has_new_notes;
    AUTO_FREE char *module = note_stale_module(profile_text(job->profile, note->text));
    if (module)
        return map_get(&job->names_with_lines, hash_text(module)).number;
    return job->search.servers || !lacks_lines;
}

static void write_notes(const struct job *job, const outcome_list *outcomes)
{
    const struct profile *profile = job->profile;
    bool lacks_lines = false;
    vec_each(outcome, outcomes)
        lacks_lines |= !outcome->has_lines;
    vec_each(note, &profile->notes)
        if (note_is_on_names(profile, note) && !is_outdated(job, note, lacks_lines))
            spr_write_note(job->writer, (uint32_t)note->module, "%s",
                           profile_text(profile, note->text));
    AUTO_FREE char *trouble = debuginfod_trouble(job->search.servers);
    if (trouble && lacks_lines)
        spr_write_note(job->writer, 0, "%s", trouble);
}

static void job_deinit(struct job *job)
{
    vec_each(build, &job->builds) {
        vec_deinit(&build->modules);
        vec_deinit(&build->locks);
    }
    vec_each(module, &job->modules)
        vec_deinit(&module->frames);
    vec_deinit(&job->builds);
    vec_deinit(&job->modules);
    map_deinit(&job->names_with_lines);
    copy_deinit(&job->copy);
}

static void outcome_deinit(struct module_outcome *outcome)
{
    free(outcome->source);
    free(outcome->refused);
    free(outcome->note);
}

void outcome_list_deinit(outcome_list *outcomes)
{
    vec_each(outcome, outcomes)
        outcome_deinit(outcome);
    vec_deinit(outcomes);
}

struct error *symbolize_check(const struct profile *profile)
{
    if (profile->reader.has_skipped)
        return error_create("it has records that this sprof does not know, and would lose; use a "
                            "newer sprof");
    if (profile->ending == SPR_READ_DAMAGED)
        return error_create("it is damaged, and the part after that would be lost; `sprof merge` "
                            "makes a sound file of the part before");
    return NULL;
}

struct error *symbolize(const struct profile *profile, struct debug_search search,
                        struct spr_writer *writer, outcome_list *outcomes)
{
    CLEANUP(job_deinit)
    struct job job = {.profile = profile,
                      .search = search,
                      .writer = writer,
                      .copy = {.profile = profile, .catalog.builder.writer = writer}};
    TRY(copy_records(&job.copy));
    gather_builds(&job);
    vec_each(build, &job.builds) {
        struct module_outcome outcome = name_build(&job, build);
        /* Few systems have a debug file for the vDSO, so it is not missed. */
        if (outcome.is_renamed || !text_equal(outcome.path, "[vdso]"))
            vec_push(outcomes, outcome);
        else
            outcome_deinit(&outcome);
    }
    write_notes(&job, outcomes);
    copy_end(&job.copy);
    return NULL;
}
