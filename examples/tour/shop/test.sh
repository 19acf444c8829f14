#!/bin/sh
# Runs every test, and fails at the first that does.
for test in tests/*.sh; do
    sh "$test" || { echo "FAILED: $test"; exit 1; }
    echo "ok: $test"
done
