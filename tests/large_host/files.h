/* Small text files. What fails to write one exits with a message. */
#pragma once

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

/* For the caller to free. */
PRINTF_LIKE(1) char *text_of(const char *format, ...);

/* A file's text without the last newline, for the caller to free. NULL if it cannot be read. */
char *read_text(const char *directory, const char *name);

/* Makes a directory, and returns its path for the caller to free. */
PRINTF_LIKE(1) char *make_directory(const char *format, ...);

/* Makes a read-only file of the text and a newline. */
void put_text(const char *directory, const char *name, const char *text);
void put_number(const char *directory, const char *name, unsigned number);

/* Makes DIRECTORY/NAME a symbolic link to ../../OTHER/NAME, as sysfs links CPUs and nodes. */
void put_link(const char *directory, const char *other, const char *name);
