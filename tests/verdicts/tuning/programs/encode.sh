#!/bin/bash
# A pipeline of five commands, of which the third is the slowest.
set -euo pipefail
seq 170000 | sed 's/$/ units/' | xz -T1 | base64 | wc -c
