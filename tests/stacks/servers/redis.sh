#!/bin/bash
# usage: redis.sh RECORDER...
# Runs `RECORDER... --pid PID` on a new redis-server, while redis-benchmark loads it.
set -euo pipefail
trap 'kill $(jobs -p); wait' EXIT

redis-server --port 0 --unixsocket redis.sock --save '' &
server=$!
until [[ -S redis.sock ]]; do
  kill -0 "$server"
  sleep 0.05
done
redis-benchmark -s redis.sock -t set,get,lpush,zadd,lrange_100 -n 5000 -r 10000 -l -q &
"$@" --pid "$server"
