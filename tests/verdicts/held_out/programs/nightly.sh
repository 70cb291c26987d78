#!/bin/bash
# A quick step needs a file lock, which a background step holds through a long shuffle.
set -euo pipefail
(flock store.lock sh -c 'touch held; sort -R --parallel=1 -o shuffled keys' &)
until [[ -e held ]]; do sleep 0.01; done
flock store.lock wc -l keys
