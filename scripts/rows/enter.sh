# shellcheck shell=bash
# Runs a command with a folder as its root. It must be started in a mount namespace of its own.
# Usage: unshare --mount bash enter.sh FOLDER COMMAND...
set -euo pipefail
root=$1
shift

mount --bind "$root" "$root"
mount -t proc proc "$root/proc"
mount --rbind /sys "$root/sys"
mount --rbind /dev "$root/dev"
cd "$root"
# After a chroot the kernel would refuse user namespaces, which some tests make.
PATH=$PATH:/usr/sbin:/sbin pivot_root . mnt
hash -r
umount --lazy /mnt
exec "$@"
