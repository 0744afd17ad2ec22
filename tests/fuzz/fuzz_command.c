#include "fuzz.h"

#include "base/cpus.h"
#include "wire/command.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct command command = {0};
    if (!command_unpack(&command, data, size))
        command_parse(&command, (const char *)data, size);
    cpu_set_t cpus;
    if (command.kind == COMMAND_AFFINITY)
        error_destroy(cpus_parse(command.text, &cpus));
    if (strlen(command.text) > SPROF_MAX_TEXT_ || command.thread < 0 || command.sender_tid < 0)
        abort();
    return 0;
}
