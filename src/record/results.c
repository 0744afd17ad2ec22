/* The start and the end of a results file. A recording has one, or a numbered series. */
#include <errno.h>
#include <stdatomic.h>
#include <sys/utsname.h>

#include "base/threads.h"
#include "record/state.h"
#include "spr/reader.h"

static void write_preamble(struct recorder *recorder, uint64_t start_ns)
{
    struct spr_writer *writer = recorder->writer;
    struct utsname machine = {0};
    uname(&machine);
    SPR_WRITE(writer, SPR_RUN, run, .period_ns = recorder->journal.period_ns,
              .unix_time_ns = clock_read_ns(CLOCK_REALTIME) - (clock_now_ns() - start_ns),
              .pid = (uint64_t)recorder->pid,
              .command = spr_write_string(writer, recorder->command),
              .engine = spr_write_string(writer, recorder->lineup.first->name),
              .host = spr_write_string(writer, machine.nodename),
              .writer = spr_write_string(writer, "sprof " SPROF_VERSION));
    if (recorder->lineup.counter)
        SPR_WRITE(writer, SPR_UNIT, unit,
                  .name = spr_write_string(writer, recorder->lineup.counter));
    vec_each(assignment, &recorder->options->given)
        if (assignment->spec->scopes & FOR_VIEW)
            SPR_WRITE(writer, SPR_SETTING, setting,
                      .key = spr_write_string(writer, assignment->spec->name),
                      .value = spr_write_string(writer, assignment->value));
    if (recorder->preload.refusal)
        spr_write_note(writer, 0, "%s", recorder->preload.refusal);
    if (recorder->control_is_taken)
        spr_write_note(writer, 0,
                       "commands could not reach this recording: its control socket was taken, "
                       "perhaps by another sprof");
}

void results_open(struct recorder *recorder, bool to_file, uint64_t start_ns)
{
    bool has_counts = recorder->lineup.counter;
    struct spr_writer *writer =
        spr_writer_create(to_file ? recorder->output.spr_fd : -1,
                          has_counts ? SPR_VERSION_OF_COUNTS : SPR_VERSION_OF_TIME);
    recorder->has_file = to_file;
    recorder->writer = writer;
    recorder->journal = (struct journal){
        .writer = writer,
        .serial = recorder->journal.serial + 1,
        .start_ns = start_ns,
        .period_ns = has_counts ? 1 : recorder->lineup.period_ns,
        .has_counts = has_counts,
        .earlier_cpu_ns = recorder->series.spr_path ? clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) : 0,
        .rank = recorder->rank,
        .lock_log = lock_log_create(writer, recorder->lineup.period_ns)};
    write_preamble(recorder, start_ns);
    if (to_file)
        recorder->receiver.preview(recorder->receiver.context, &recorder->output);
    symbolizer_set_next_start(recorder->symbolizer, start_ns);
    recorder->stacks.is_launch = recorder->launched && recorder->targets.scope == SCOPE_FAMILY;
    sampling_start_file(recorder);
    collector_start_output(recorder->collector,
                           &(struct collector_output){.writer = writer,
                                                      .stacks = &recorder->stacks,
                                                      .start_ns = start_ns,
                                                      .thread_id = journal_id_of_instrumented,
                                                      .context = &recorder->journal});
}

void results_stop(struct recorder *recorder, uint64_t end_ns, bool goes_on)
{
    schedule_stop(recorder, end_ns, goes_on);
    engine_release_threads(recorder->engine);
    collector_end_output(recorder->collector, end_ns, goes_on);
    engine_add_notes(recorder->engine, &recorder->notes);
    journal_finish(&recorder->journal);
}

/* A file's last names and its trace can take seconds, and sampling must go on meanwhile. */
struct delivery {
    pthread_t thread;
    struct delivery *previous;
    struct record_receiver receiver;
    struct symbolizer *symbolizer;
    uint64_t names_ticket;
    struct spr_writer *writer; /* NULL if the file could not be made */
    uint64_t duration_ns;
    bool is_kept;
    struct output output;
    unsigned number;
    struct error *error;
    int reply_fd;
    reply_list save_replies;
    atomic_bool is_done;
};

static void delivery_await(struct delivery *delivery)
{
    if (delivery)
        pthread_join(delivery->thread, NULL);
    free(delivery);
}

static bool stop_at_first_record(void *found, const struct spr_record *record)
{
    (void)record;
    *(bool *)found = true;
    return false;
}

/* In doubt, true. */
static bool has_records(int fd)
{
    AUTO_FCLOSE FILE *file = lseek(fd, 0, SEEK_SET) == 0 ? fdopen(dup(fd), "r") : NULL;
    if (!file)
        return true;
    bool found = false;
    enum spr_ending ending;
    AUTO_ERROR struct error *error = spr_read(file, stop_at_first_record, &found, &ending);
    return found || (error && error->errnum);
}

static struct error *complete_file(struct delivery *delivery)
{
    symbolizer_await(delivery->symbolizer, delivery->names_ticket);
    SPR_WRITE(delivery->writer, SPR_END, end, .time_ns = delivery->duration_ns);
    int errnum = spr_writer_finish(delivery->writer);
    if (delivery->number && !errnum && fsync(delivery->output.spr_fd) != 0)
        errnum = errno;
    commands_reply_to_saves(&delivery->save_replies, delivery->output.spr_path, errnum);
    if (!errnum || !delivery->is_kept)
        return NULL;
    if (!has_records(delivery->output.spr_fd)) {
        output_withdraw(&delivery->output);
        return error_from_errno(errnum,
                                "cannot write %s: %m; nothing was saved, and the program was left "
                                "to run",
                                delivery->output.spr_path);
    }
    return error_from_errno(errnum,
                            "cannot write %s: %m; what was written before that still opens, and "
                            "the program was left to run",
                            delivery->output.spr_path);
}

static void *deliver(void *argument)
{
    struct delivery *delivery = argument;
    if (delivery->writer)
        delivery->error = complete_file(delivery);
    delivery_await(delivery->previous);
    bool is_whole = true;
    if (delivery->is_kept || delivery->error)
        is_whole = delivery->receiver.take(delivery->receiver.context, &delivery->output,
                                           delivery->number, delivery->error);
    output_deinit(&delivery->output);
    control_answer(delivery->reply_fd, is_whole ? SPROF_OK : SPROF_E_FILE, -1);
    delivery->is_done = true;
    return NULL;
}

/* It takes `output`. */
static void hand_over(struct recorder *recorder, struct output *output, struct delivery contents)
{
    struct delivery *delivery = ecalloc(1, sizeof *delivery);
    *delivery = contents;
    delivery->previous = recorder->delivery;
    delivery->receiver = recorder->receiver;
    delivery->output = *output;
    *output = NO_OUTPUT;
    recorder->delivery = delivery;
    delivery->thread = thread_start(deliver, delivery);
}

void results_close(struct recorder *recorder, bool keep, uint64_t end_ns, int reply_fd)
{
    journal_totals(&recorder->journal, engine_counts(recorder->engine), end_ns);
    struct delivery delivery = {.symbolizer = recorder->symbolizer,
                                .names_ticket = symbolizer_end_file(recorder->symbolizer),
                                .writer = TAKE(recorder->writer),
                                .duration_ns = end_ns - recorder->journal.start_ns,
                                .is_kept = keep && recorder->has_file,
                                .reply_fd = reply_fd,
                                .save_replies = recorder->save_replies};
    recorder->save_replies = (reply_list){0};
    if (delivery.is_kept && recorder->series.spr_path)
        delivery.number = recorder->file_number++;
    if (recorder->has_file && !keep)
        output_withdraw(&recorder->output);
    if (!keep) /* the program need not wait for names that are thrown away */
        control_answer(fd_take(&delivery.reply_fd), SPROF_OK, -1);
    hand_over(recorder, recorder->has_file ? &recorder->output : &NO_OUTPUT, delivery);
    recorder->has_file = false;
}

void results_fail(struct recorder *recorder, struct output *output, struct error *error,
                  int reply_fd)
{
    hand_over(recorder, output, (struct delivery){.error = error, .reply_fd = reply_fd});
}

bool results_are_on_their_way(const struct recorder *recorder)
{
    return recorder->delivery && !recorder->delivery->is_done;
}

void results_await(struct recorder *recorder)
{
    delivery_await(TAKE(recorder->delivery));
}
