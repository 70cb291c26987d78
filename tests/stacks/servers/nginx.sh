#!/bin/bash
# usage: nginx.sh RECORDER...
# Runs `RECORDER... --pid PID` on a new nginx with two workers, while wrk loads it.
set -euo pipefail
trap 'kill $(jobs -p); wait' EXIT

port=$(perl -MIO::Socket::INET -e 'print IO::Socket::INET->new(LocalAddr => "127.0.0.1")->sockport')
seq 2000 >index.html
cat >nginx.conf <<END
daemon off; user root; worker_processes 2; pid nginx.pid;
events {}
http {
  access_log access.log; gzip on;
  server { listen 127.0.0.1:$port; root .; }
}
END
/usr/sbin/nginx -p "$PWD" -c nginx.conf -e stderr &
server=$!
until [[ -s nginx.pid ]]; do
  kill -0 "$server"
  sleep 0.05
done
wrk -t 1 -c 8 -d 600 -H 'Accept-Encoding: gzip' "http://127.0.0.1:$port/" &
"$@" --pid "$server"
