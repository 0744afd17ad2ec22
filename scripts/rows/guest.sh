# shellcheck shell=bash
# Boots a system that lies in a folder, under QEMU and with no network, to run tests in it.

# shellcheck source=scripts/rows/debootstrap.sh
source "$(dirname "${BASH_SOURCE[0]}")/debootstrap.sh"

# choose_tests ROOT PYTEST_OPTION...: for the next boot. Paths count from the folder tests.
choose_tests() {
    printf '%s\0' -v "${@:2}" > "$1/pytest-options"
}

# boot FOLDER "KERNEL_OPTION..." QEMU_COMMAND...: the system is FOLDER/root. The command must give
# the guest the character device "status", and the kernel's options must name it as STATUS_PORT.
boot() {
    local folder=$1 kernel=$2
    shift 2
    rm -f "$folder/disk" "$folder/status"
    mke2fs -q -t ext4 -d "$folder/root" "$folder/disk" 6G
    step "Booting"
    kernel+=" root=/dev/vda rw quiet panic=-1 mitigations=off init=/srv/sprof/tests/matrix/vm/init"
    timeout --foreground 2h "$@" -nodefaults -display none -nic none -no-reboot \
        -m 3G -append "$kernel" \
        -drive "file=${folder//,/,,}/disk,format=raw,if=virtio,cache=unsafe" \
        -chardev "file,id=status,path=${folder//,/,,}/status" < /dev/null | sed -u 's/\r$//'
    rm "$folder/disk"
    grep -q '^status=0' "$folder/status"
}
