#include "samplers/bpf_interpreters.h"

void bpf_interpreters_deinit(struct bpf_interpreters *relay)
{
    vec_each(buffer, &relay->latest)
        interpreted_buffer_deinit(buffer);
    vec_deinit(&relay->latest);
}

bool bpf_interpreters_describe(struct bpf_interpreters *relay, struct process *process)
{
    const struct interpreter *interpreter = interpreters_find(relay->interpreters, process);
    if (!interpreter || interpreter->obstacle)
        return false;
    bpf_programs_set_guide(relay->programs, process->pid, &interpreter->guide);
    relay->programs->state->has_guides = true;
    return true;
}

static struct interpreted_buffer *latest_of(struct bpf_interpreters *relay, size_t cpu,
                                            enum record_kind kind)
{
    size_t index = 2 * cpu + (kind == RECORD_WAKE);
    vec_extend(&relay->latest, index + 1);
    return &relay->latest.items[index];
}

static void take_frames(struct bpf_interpreters *relay, const struct frames_record *record)
{
    struct interpreted_buffer *buffer =
        latest_of(relay, record->head.cpu, (enum record_kind)record->sample_kind);
    buffer->frames.count = 0;
    vec_append(&buffer->frames, record->frames, record->interpreted.count);
    buffer->copy = (struct interpreted_copy){record->interpreted, buffer->frames.items};
}

bool bpf_interpreters_take_record(struct bpf_interpreters *relay, const struct record_head *head)
{
    const struct code_record *code = (const struct code_record *)head;
    if (head->kind == RECORD_CODE)
        codes_add_piece(&relay->interpreters->codes, &code->piece, code->bytes);
    else if (head->kind == RECORD_FRAMES)
        take_frames(relay, (const struct frames_record *)head);
    return head->kind == RECORD_CODE || head->kind == RECORD_FRAMES;
}

static void ask_again_for_forgotten(struct bpf_interpreters *relay,
                                    const struct interpreted_buffer *buffer)
{
    vec_each(frame, &buffer->frames)
        if (frame->code && !codes_find(&relay->interpreters->codes, frame->code))
            *sent_code_slot(relay->programs->state, frame->code) = 0;
}

const struct interpreted_copy *bpf_interpreters_copy_of(struct bpf_interpreters *relay,
                                                        const struct task_record *record,
                                                        struct process *process)
{
    static const struct interpreted_copy failed = {.head.quality = COPY_FAILED};
    /* The program may have dropped the guide for want of room. */
    if (!record->has_frames)
        return bpf_interpreters_describe(relay, process) ? &failed : NULL;
    struct interpreted_buffer *buffer = latest_of(relay, record->head.cpu, record->head.kind);
    ask_again_for_forgotten(relay, buffer);
    return &buffer->copy;
}
