#include "files.h"

#include <err.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "core/basics/number.h"
#include "core/basics/util.h"
#include "host.h"

/* Enough that the few texts which all CPUs share seldom push each other out. */
#define RECENT_FILES 1024

char *text_of(const char *format, ...) {
    va_list arguments;
    char *text;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        err(EXIT_TOOL_FAILED, "vasprintf");
    va_end(arguments);
    return text;
}

char *read_text(const char *directory, const char *name) {
    AUTO_FREE char *path = text_of("%s/%s", directory, name);
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    FILE *file = fopen(path, "re");

    if (!file)
        return NULL;
    ssize_t length = getdelim(&text, &size, '\0', file);
    fclose(file);
    if (length <= 0)
        return NULL;
    if (text[length - 1] == '\n')
        text[length - 1] = '\0';
    return TAKE(text);
}

char *make_directory(const char *format, ...) {
    va_list arguments;
    char *path;

    va_start(arguments, format);
    if (vasprintf(&path, format, arguments) < 0 || mkdir(path, 0755) < 0)
        err(EXIT_TOOL_FAILED, "cannot make %s", format);
    va_end(arguments);
    return path;
}

/* Equal texts become hard links. With a page for each file, 8,192 CPUs would take over 1 GiB. */
void put_text(const char *directory, const char *name, const char *text) {
    static struct recent_file { char *text, *path; } recent[RECENT_FILES];
    struct recent_file *same = &recent[hash_text(text) % RECENT_FILES];
    AUTO_FREE char *path = text_of("%s/%s", directory, name);

    if (same->text && strcmp(same->text, text) == 0 && link(same->path, path) == 0)
        return;

    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
    if (file < 0 || dprintf(file, "%s\n", text) < 0)
        err(EXIT_TOOL_FAILED, "cannot write %s", path);
    free(same->text);
    free(same->path);
    *same = (struct recent_file){text_of("%s", text), TAKE(path)};
}

void put_number(const char *directory, const char *name, unsigned number) {
    char text[sizeof "4294967295"];

    number_format(text, number);
    put_text(directory, name, text);
}

void put_link(const char *directory, const char *other, const char *name) {
    AUTO_FREE char *path = text_of("%s/%s", directory, name);
    AUTO_FREE char *target = text_of("../../%s/%s", other, name);

    if (symlink(target, path) < 0)
        err(EXIT_TOOL_FAILED, "cannot make %s", path);
}
