#!/bin/sh
test "$(sh total.sh)" = 36.40
