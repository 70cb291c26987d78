#!/bin/bash
# usage: pack.sh FOLDER. Makes FOLDER.tgz with a pipeline of three commands.
set -euo pipefail
tar cf - "$1" | gzip -9 | cat >"$1.tgz"
