#!/bin/sh
# Prints the BPF object as a C array. Usage: embed_object.sh OBJECT
set -eu

echo '#include <stddef.h>'
echo '_Alignas(8) const unsigned char bpf_object_bytes[] = {'
od -An -v -tx1 "$1" | sed 's/ \(..\)/0x\1,/g'
echo '};'
echo 'const size_t bpf_object_size = sizeof bpf_object_bytes;'
