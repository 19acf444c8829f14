#!/bin/sh
# Prints what all orders come to.
awk -F '|' '{ sum += $3 } END { printf "%.2f\n", sum }' orders.txt
