#!/bin/bash
# A Git hook that starts a process for each tracked file.
git ls-files | while read -r file; do
  if grep -q 'DO NOT COMMIT' "$file"; then exit 1; fi
done
