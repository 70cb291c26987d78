#!/bin/bash
# Functions for the cases that start servers. Source it.

# usage: await_file FILE. Gives up after 20 s.
await_file() {
  for _ in {1..400}; do
    [[ -s $1 ]] && return
    sleep 0.05
  done
  echo "$1 did not appear" >&2
  return 1
}

# Starts a new PostgreSQL on a Unix socket, until the shell exits. Sets $postmaster to its pid.
start_postgres() {
  PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
  PGHOST=$(mktemp -d /var/tmp/perfd-postgres.XXXXXX)
  export PGHOST PGUSER=postgres
  trap 'as_postgres pg_ctl -s -D data -m immediate stop; rm -rf "$PGHOST"' EXIT
  chown postgres "$PGHOST"
  as_postgres initdb --no-sync -A trust -D data >/dev/null
  as_postgres pg_ctl -s -D data -l log -o "-k $PGHOST -c listen_addresses= -c jit=off" start
  postmaster=$(head -n 1 "$PGHOST/data/postmaster.pid")
  export postmaster
}

as_postgres() {
  setpriv --reuid postgres --regid postgres --clear-groups env -C "$PGHOST" "$@"
}
