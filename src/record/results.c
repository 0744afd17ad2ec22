/* The start and the end of a results file. A recording has one, or one for each snapshot. */
#include <errno.h>
#include <sys/utsname.h>

#include "record/state.h"

static void write_preamble(struct recorder *recorder, uint64_t start_ns)
{
    struct spr_writer *writer = recorder->writer;
    struct utsname machine = {0};
    uname(&machine);
    SPR_WRITE(writer, SPR_RUN, run, .period_ns = engine_period_ns(recorder->engine),
              .unix_time_ns = clock_read_ns(CLOCK_REALTIME) - (clock_now_ns() - start_ns),
              .pid = (uint64_t)recorder->pid,
              .command = spr_write_string(writer, recorder->command),
              .engine = spr_write_string(writer, engine_name(recorder->engine)),
              .host = spr_write_string(writer, machine.nodename),
              .writer = spr_write_string(writer, "sprof " SPROF_VERSION));
    vec_each(assignment, &recorder->options->given)
        if (assignment->spec->scopes & FOR_VIEW)
            SPR_WRITE(writer, SPR_SETTING, setting,
                      .key = spr_write_string(writer, assignment->spec->name),
                      .value = spr_write_string(writer, assignment->value));
    if (recorder->control_is_taken)
        spr_write_note(writer, 0,
                       "commands could not reach this recording: its control socket was taken, "
                       "perhaps by another sprof");
}

void results_open(struct recorder *recorder, bool to_file, uint64_t start_ns)
{
    struct spr_writer *writer = spr_writer_create(to_file ? recorder->output.spr_fd : -1);
    recorder->has_file = to_file;
    recorder->writer = writer;
    recorder->journal = (struct journal){
        .writer = writer,
        .start_ns = start_ns,
        .period_ns = engine_period_ns(recorder->engine),
        .earlier_cpu_ns = recorder->options->api ? clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) : 0};
    write_preamble(recorder, start_ns);
    symbolizer_start(recorder->symbolizer, writer);
    engine_set_output(recorder->engine,
                      &(struct engine_output){writer, recorder->symbolizer, journal_take_sample,
                                              &recorder->journal});
    guests_start_output(recorder->guests,
                        &(struct guest_output){writer, engine_stacks(recorder->engine), start_ns,
                                               journal_thread_id, &recorder->journal});
}

void results_stop(struct recorder *recorder, uint64_t end_ns)
{
    schedule_stop(recorder, end_ns);
    engine_release_threads(recorder->engine);
    guests_end_output(recorder->guests, end_ns);
    engine_write_notes(recorder->engine);
    journal_finish(&recorder->journal);
}

bool results_close(struct recorder *recorder, bool keep, uint64_t end_ns)
{
    symbolizer_stop(recorder->symbolizer);
    journal_totals(&recorder->journal, engine_counts(recorder->engine), end_ns);
    SPR_WRITE(recorder->writer, SPR_END, end, .time_ns = end_ns - recorder->journal.start_ns);
    commands_answer_saves(recorder);
    int errnum = spr_writer_finish(TAKE(recorder->writer));
    if (!recorder->has_file)
        return true;
    recorder->has_file = false;
    struct output *output = &recorder->output;
    bool is_whole = true;
    if (keep) {
        unsigned number = recorder->options->api ? recorder->snapshot_number++ : 0;
        if (number && !errnum && fsync(output->spr_fd) != 0)
            errnum = errno;
        is_whole = recorder->receiver.take(
            recorder->receiver.context, output, number,
            errnum ? error_from_errno(errnum,
                                      "cannot write %s: %m; what was written before that still "
                                      "opens, and the program was left to run",
                                      output->spr_path)
                   : NULL);
    } else {
        output_withdraw(output);
    }
    output_deinit(output);
    return is_whole;
}
