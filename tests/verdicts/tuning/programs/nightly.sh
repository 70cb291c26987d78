#!/bin/bash
# A job waits for a file lock, which its sibling holds while it compresses.
set -euo pipefail
flock archive.lock xz -T1 -k orders.txt &
sleep 0.1
flock archive.lock cp orders.txt.xz published.xz
