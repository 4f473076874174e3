#!/bin/sh
# Usage: nginx.sh NGINX DIRECTIVES. Becomes an nginx with no server, which ends as soon as it has
# started its workers. Its log goes to standard error.
set -eu

rm -f nginx.log
cat >nginx.conf <<EOF
daemon off;
user $(id -un) $(id -gn);
pid nginx.pid;
error_log nginx.log notice;
error_log stderr notice;
events {}
$2
EOF

# By this line of its log, the master has blocked signals until all workers are started.
(
    until grep -qs 'start worker process' nginx.log; do
        kill -0 $$
        sleep 0.02
    done
    kill -QUIT $$
) &
exec "$1" -p "$PWD" -c nginx.conf -e stderr
