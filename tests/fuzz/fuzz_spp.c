#include "fuzz.h"

#include "project/project.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(options_deinit) struct options options;
    options_init(&options);
    AUTO_FREE char *warning = NULL;
    error_destroy(project_parse(&options, "project.spp", (const char *)data, size, &warning));
    return 0;
}
