#!/bin/bash
# A pipeline of five stages, of which one is far slower than the rest.
set -euo pipefail
grep -v ' 204 ' access.log | tr '[:upper:]' '[:lower:]' | xz -9 -T1 | tee shipped | sha256sum
