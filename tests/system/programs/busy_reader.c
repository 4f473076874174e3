/* Calls get and then read a million times, between marks that show in a trace of system calls. */
#include <unistd.h>

#include "cachebudget.h"

int main(void) {
    struct cachebudget_client *client;
    struct cachebudget budget;

    if (cachebudget_open(&client, 0) < 0)
        return 1;
    getppid();
    for (unsigned i = 0; i < 1000000; i++)
        cachebudget_get(client, &budget, sizeof budget);
    getppid();
    for (unsigned i = 0; i < 1000000; i++)
        cachebudget_read(client, &budget, sizeof budget);
    getppid();
    cachebudget_close(client);
    return 0;
}
