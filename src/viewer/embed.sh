#!/bin/sh
# Prints the page, with its styles and scripts in place, as a C string.
# Usage: embed.sh PAGE STYLES SCRIPT...
# The scripts become one module, so their top-level names must differ.
set -eu
page=$1 styles=$2
shift 2

echo 'const char viewer_template[] = {'
{
    sed '/@STYLES@/,$d' "$page"
    cat "$styles"
    sed '1,/@STYLES@/d; /@SCRIPTS@/,$d' "$page"
    sed '/^import {$/,/^} from /d; /^import /d; s/^export //' "$@"
    sed '1,/@SCRIPTS@/d' "$page"
} | od -An -v -tx1 | sed "s/ \(..\)/'\\\\x\1',/g"
echo '0};'
