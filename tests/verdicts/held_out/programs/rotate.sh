#!/bin/bash
# Compresses every log, two at a time.
set -euo pipefail
find logs -name '*.log' -print0 | sort -z | xargs -0 -n 1 -P 2 gzip -9
