#include <ctype.h>
#include <errno.h>
#include <fcntl.h>

#include "base/text.h"
#include "project/entries.h"
#include "project/project.h"

/* Relative to the project's folder if it lies in there, so that the two can move together. */
static char *path_from_folder(const char *path, const char *folder)
{
    AUTO_FREE char *here = get_current_dir_name();
    AUTO_FREE char *whole = *path == '/' || !here ? estrdup(path) : easprintf("%s/%s", here, path);
    AUTO_FREE char *typed_parent = path_folder(whole);
    AUTO_FREE char *parent = realpath(typed_parent, NULL);
    AUTO_FREE char *real = parent ? easprintf("%s/%s", parent, path_name(whole)) : estrdup(whole);
    AUTO_FREE char *plain = path_normalized(real);
    size_t length = strlen(folder);
    if (text_starts_with(plain, folder) && (plain[length] == '/' || !plain[length]))
        return easprintf(".%s", plain + length);
    return estrdup(*plain ? plain : "/");
}

static char *saved_value(const struct option_spec *spec, const char *given, const char *folder)
{
    if (spec->kind == OPTION_PATHS)
        return paths_placed(given, path_from_folder, folder);
    bool is_path =
        spec->kind == OPTION_PATH || (text_equal(spec->name, "program") && strchr(given, '/'));
    return is_path ? path_from_folder(given, folder) : estrdup(given);
}

static struct error *print_value(FILE *out, const struct option_spec *spec, const char *given,
                                 const char *folder)
{
    AUTO_FREE char *value = saved_value(spec, given, folder);
    if (!*value)
        return NULL;
    const char *after_name = spec->kind == OPTION_VARIABLE ? strchr(value, '=') + 1 : value;
    bool needs_quotes = spec->kind != OPTION_WORDS &&
                        (value_is_quoted(after_name) || isspace((unsigned char)*value) ||
                         isspace((unsigned char)value[strlen(value) - 1]));
    const char *free_quote = strchr(value, '"') ? "'" : "\"";
    const char *quote = needs_quotes ? free_quote : "";
    if (strpbrk(value, "\r\n") || (needs_quotes && strchr(value, *quote)))
        return error_create("%s has a line break, or both kinds of quote, which a project cannot "
                            "hold; move it into a script",
                            spec->name);
    fprintf(out, "%s = %s%s%s\n", spec->name, quote, value, quote);
    return NULL;
}

static struct error *print_scope(FILE *out, const struct options *options, const char *folder,
                                 bool flags)
{
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        if (!(spec->scopes & FOR_PROJECT) || flags != (bool)(spec->scopes & FOR_RECORD))
            continue;
        const char *last = options_given(options, spec->name);
        vec_each(assignment, &options->given)
            if (assignment->spec == spec && (assignment->value == last || option_accumulates(spec)))
                TRY(print_value(out, spec, assignment->value, folder));
    }
    return NULL;
}

static struct error *replace_file(const char *path, const char *text, size_t size)
{
    AUTO_FREE char *draft = easprintf("%s.%d.new", path, getpid());
    AUTO_CLOSE int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    errno = fd < 0 ? errno : ENOSPC; /* what a short write means */
    if (fd >= 0 && write(fd, text, size) == (ssize_t)size && rename(draft, path) == 0)
        return NULL;
    struct error *error = error_from_errno(errno, "%m; choose another place");
    if (fd >= 0)
        unlink(draft);
    return error;
}

static struct error *save(const struct options *options, const char *path)
{
    if (!project_is_named(path))
        return error_create("sprof knows a project by its name; end it with .spp");
    AUTO_FREE char *typed_folder = path_folder(path);
    AUTO_FREE char *folder = realpath(typed_folder, NULL);
    if (!folder)
        return error_from_errno(errno, "%m; choose another place");
    AUTO_FREE char *text = NULL;
    size_t size;
    AUTO_FCLOSE FILE *out = eopen_memstream(&text, &size);
    fputs("[sprof]\n", out);
    TRY(print_scope(out, options, folder, false));
    TRY(print_scope(out, options, folder, true));
    fflush(out);
    return replace_file(path, text, size);
}

struct error *project_save(const struct options *options, const char *path)
{
    return error_wrap(save(options, path), "cannot save %s", path);
}
