#!/bin/bash
# Starts two short processes for each of 300 lines.
set -euo pipefail
for i in {1..300}; do
  echo "$(date -d "@$i" +%T) $(grep -m 1 -x "$i" orders.txt)"
done >stamped.txt
