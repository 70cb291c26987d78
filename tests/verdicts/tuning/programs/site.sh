#!/bin/bash
# Starts a slow back end and nginx in front of it, and loads them for 3 s.
set -euo pipefail
trap 'kill $(jobs -p); wait' EXIT
# shellcheck source-path=SCRIPTDIR
source ./common.sh

/usr/bin/python3 backend.py &
await_file port
front=$(perl -MIO::Socket::INET -e 'print IO::Socket::INET->new(LocalAddr => "127.0.0.1")->sockport')
cat >nginx.conf <<END
daemon off; user root; worker_processes 1; pid nginx.pid;
events {}
http {
  access_log off;
  server {
    listen 127.0.0.1:$front;
    location / { proxy_pass http://127.0.0.1:$(<port); }
  }
}
END
/usr/sbin/nginx -p "$PWD" -c nginx.conf -e stderr &
await_file nginx.pid
wrk -t 1 -c 4 -d 3s "http://127.0.0.1:$front/"
