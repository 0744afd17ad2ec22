#include "wire/command.h"

#include <ctype.h>
#include <strings.h>

#include "base/numbers.h"

const struct command_form command_forms[COMMAND_KIND_COUNT] = {
    [COMMAND_ON] = {"on", NULL},
    [COMMAND_OFF] = {"off", NULL},
    [COMMAND_THREAD] = {"thread", "TID"},
    [COMMAND_AFFINITY] = {"affinity", "CPUS"},
    [COMMAND_PROFILER_AFFINITY] = {"profiler-affinity", "CPUS"},
    [COMMAND_SAVE] = {"save", NULL},
    [COMMAND_STATUS] = {"status", NULL},
};

/* What follows `word` and the spaces after it; or NULL if `text` starts otherwise. */
static const char *after_word(const char *text, const char *word)
{
    text += strspn(text, " \t");
    size_t length = strcspn(text, " \t");
    if (length != strlen(word) || strncasecmp(text, word, length) != 0)
        return NULL;
    return text + length + strspn(text + length, " \t");
}

static bool parse_thread(const char *text, pid_t *thread)
{
    size_t digits = strspn(text, "0123456789");
    bool is_number = digits < 10 && !text[digits];
    *thread = is_number ? (pid_t)strtol(text, NULL, 10) : 0;
    return is_number;
}

void command_parse(struct command *command, const char *text, size_t size)
{
    size = strnlen(text, min_u64(size, SPROF_MAX_TEXT_));
    while (size && isspace((unsigned char)text[size - 1]))
        size--;
    memcpy(command->text, text, size);
    command->text[size] = '\0';
    command->kind = COMMAND_MARKER;
    const char *rest = after_word(command->text, "sampling");
    for (int kind = COMMAND_ON; rest && kind < COMMAND_KIND_COUNT; kind++) {
        const char *argument = after_word(rest, command_forms[kind].word);
        if (!argument || !*argument != !command_forms[kind].argument ||
            (kind == COMMAND_THREAD && !parse_thread(argument, &command->thread)))
            continue;
        command->kind = (enum command_kind)kind;
        memmove(command->text, argument, strlen(argument) + 1);
        return;
    }
}

bool command_unpack(struct command *command, const void *message, size_t size)
{
    struct sprof_message_ envelope;
    size_t header_size = offsetof(struct sprof_message_, text);
    if (size < header_size)
        return false;
    memcpy(&envelope, message, min_u64(size, sizeof envelope));
    if (envelope.protocol != SPROF_PROTOCOL_)
        return false;
    bool is_request = envelope.flags & SPROF_IS_REQUEST_;
    command_parse(command, envelope.text, is_request ? 0 : size - header_size);
    command->request = (struct request){0};
    if (is_request)
        memcpy(&command->request, envelope.text,
               min_u64(size - header_size, sizeof command->request));
    command->time_ns = envelope.time_ns;
    command->sender_tid = envelope.tid > 0 ? envelope.tid : 0;
    command->wants_reply = envelope.flags & SPROF_WANTS_REPLY_;
    return true;
}
