#!/bin/bash
# usage: postgres.sh RECORDER...
# Runs `RECORDER... --pid PID` on a new PostgreSQL server, while pgbench loads it.
set -euo pipefail

PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
# The server refuses root, and its user may not be able to reach the current folder.
PGHOST=$(mktemp -d /var/tmp/perfd-postgres.XXXXXX)
export PGHOST PGUSER=postgres
as=(setpriv --reuid postgres --regid postgres --clear-groups env -C "$PGHOST")
trap '"${as[@]}" pg_ctl -D data -m immediate stop; wait; rm -rf "$PGHOST"' EXIT

chown postgres "$PGHOST"
"${as[@]}" initdb --no-sync -D data
"${as[@]}" pg_ctl -D data -l log -o "-k $PGHOST -c listen_addresses=" start
pgbench -i -q
pgbench -c 8 -T 600 &
until (($(psql -Atc 'select count(*) from pgbench_history') > 0)); do sleep 0.05; done
"$@" --pid "$(head -n 1 "$PGHOST/data/postmaster.pid")"
