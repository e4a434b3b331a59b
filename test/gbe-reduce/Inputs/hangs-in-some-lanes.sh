#!/bin/sh
# Succeeds if the kernel ends for one work item, and hangs for eight.
run() { printf '[test]\nglobal_size: %s\nlocal_size: %s\n' "$2" "$2" | cat "$1" - | gbe-run -max-steps=1000; }
run "$1" 1 && run "$1" 8 2>&1 | grep -q max-steps
