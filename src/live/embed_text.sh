#!/bin/sh
# Prints a file as a C string.
# Usage: embed_text.sh NAME FILE
set -eu

echo "const char $1[] = {"
od -An -v -tx1 "$2" | sed "s/ \(..\)/'\\\\x\1',/g"
echo '0};'
