/* Linked with --wrap=cachebudget_open, this puts a program's handles on the tree at $ROOT. */
#include <stdlib.h>

#include "client/client.h"

int open_on_root(struct cachebudget_client **client,
                 unsigned flags) __asm__("__wrap_cachebudget_open");

int open_on_root(struct cachebudget_client **client, unsigned flags) {
    const struct client_options options = {flags, client_socket_path(), .root = getenv("ROOT")};
    return client_open(client, &options);
}
