#!/bin/bash
# Looks for a folder, with a growing pause between the tries.
for pause in 0.1 0.2 0.3 0.4 0.5 0.6; do
  [[ -d $1 ]] && exit 0
  sleep "$pause"
done
exit 1
