#!/bin/bash
# Packs a release in the background, while it waits for a volume that never appears.
set -euo pipefail
gzip -9 -k access.log &
./await_volume.sh volume || echo 'using local storage'
wait
cp access.log.gz release.gz
