#include "wire/categories.h"

#include <string.h>

const struct category categories[CATEGORY_COUNT] = {
    [SPROF_CAT_FUNCTION] = {"function", "detail"},
    [SPROF_CAT_COMPUTE] = {"COMPUTE", "detail"},
    [SPROF_CAT_WAIT] = {"WAIT", "resource"},
    [SPROF_CAT_IO] = {"IO", "path"},
    [SPROF_CAT_IOREAD] = {"IOREAD", "path"},
    [SPROF_CAT_IOWRITE] = {"IOWRITE", "path"},
    [SPROF_CAT_IOFLUSH] = {"IOFLUSH", "path"},
    [SPROF_CAT_NET] = {"NET", "address"},
    [SPROF_CAT_HTTPS] = {"NET", "url"},
    [SPROF_CAT_RESOURCE] = {"RESOURCE", "resource"},
    [SPROF_CAT_RENDERER] = {"RENDERER", "detail"},
    [SPROF_CAT_SECURITY] = {"SECURITY", "severity"},
    [SPROF_CAT_UI] = {"UI", "detail"},
    [SPROF_CAT_MEMORY] = {"MEMORY", "detail"},
    [SPROF_CAT_OBJECT] = {"OBJECT", "detail"},
    [SPROF_CAT_EXCEPTION] = {"EXCEPTION", "message"},
    [SPROF_CAT_SIGNAL] = {"SIGNAL", "detail"},
    [SPROF_CAT_DEBUG] = {"DEBUG", "detail"},
};

const char *instant_id_key(enum sprof_category category, const char *name)
{
    return category == SPROF_CAT_SIGNAL      ? "number"
           : strcmp(name, THREAD_START_NAME) ? "id"
                                             : "parent";
}
