/* What inih leaves to us of a file as people type it. Each call returns NULL, or what is wrong. */
#pragma once

#include <stdint.h>
#include <stdio.h>

/* Twice the longest path. */
#define CONFIG_LINE_MAX 8192

/* Reads a line, less its ending, byte order mark, comment and outer space. Check feof() first. */
const char *config_read_line(FILE *file, char line[CONFIG_LINE_MAX + 1]);

/* Cuts off the outer space, in place. */
char *config_trim(char *text);

/* Takes the outer space and a matching pair of quotes off a value, in place. */
const char *config_unquote(char **value);

const char *config_parse_fill(const char *text, uint64_t *percent);
const char *config_parse_count(const char *text, uint64_t *count);
const char *config_parse_size(const char *text, uint64_t *bytes);
