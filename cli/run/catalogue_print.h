#pragma once

/* For `run --list`: as a table, or as JSON. */
void print_catalogue(void);
