# shellcheck shell=bash
# Builds and tests sprof in a root folder whose only glibc is an old one, with conda-forge's tools.
# Source common.sh and conda.sh first.

# glibc_make_root ROOT PREFIX: a root folder that holds the glibc of the prefix's sysroot.
glibc_make_root() {
    local root=$1 sysroot=$2/${conda_triplet:?}/sysroot
    rm -rf "$root"
    mkdir -p "$root"/{tmp,usr/lib64}
    chmod 1777 "$root/tmp"
    cp -a "$sysroot"/lib64/*.so* "$root/usr/lib64"
    ln -s usr/lib64 "$root/lib64"
}

# glibc_add_tools ROOT PREFIX: makes the prefix's programs the root's own.
glibc_add_tools() {
    local root=$1 prefix=$2 sysroot=$2/$conda_triplet/sysroot
    mkdir -p "$root"/{etc,usr/bin,usr/lib}
    ln -s usr/bin "$root/bin"
    printf '%s\n' root:x:0:0::/tmp:/bin/sh nobody:x:65534:65534::/:/bin/sh > "$root/etc/passwd"
    ln -s "$prefix"/bin/* "$root/usr/bin"
    cp "$sysroot/usr/bin/sprof" "$root/usr/bin" # glibc's own, which sprof must tell from itself
    ln -sf bash "$root/usr/bin/sh"
    cp -a "$sysroot/usr/lib64/gconv" "$root/usr/lib64"
    cp -a "$sysroot/usr/lib64/locale" "$root/usr/lib"
}

# glibc_with_mounts ROOT FOLDERS COMMAND...: while the command runs, each of the folders, which are
# given one to a line, has the same path inside the root. Only the command sees the mounts.
glibc_with_mounts() {
    # shellcheck disable=SC2016 # the inner shell expands them
    unshare --mount --propagation private bash -euc '
        mount --bind "$1" "$1"
        while read -r folder; do
            mkdir -p "$1$folder"
            mount --rbind "$folder" "$1$folder"
        done <<< "$2"
        exec "${@:3}"' bash "$@"
}

glibc_need_root() {
    ((EUID == 0)) && return
    echo "This row changes its root folder and acts as two users, so it needs root." >&2
    return 1
}

# glibc_row VERSION PACKAGE...: the packages name the compiler, and pin any library.
glibc_row() {
    local version=$1 folder=${project:?}/build-matrix/glibc-$1
    shift
    glibc_need_root
    umask 022
    CONDA_OVERRIDE_GLIBC=$version conda_toolchain "$folder/conda" "sysroot_linux-64=$version" "$@" \
        cmocka pytest bash coreutils diffutils findutils gawk grep sed tar gzip util-linux sqlite
    glibc_make_root "$folder/root" "$folder/conda"
    glibc_add_tools "$folder/root" "$folder/conda"
    # A copy, since the scripts build beside the source. Its build folders are kept.
    mkdir -p "$folder/source"
    find "$folder/source" -mindepth 1 -maxdepth 1 ! -name 'build*' -exec rm -rf {} +
    tar -C "$project" --exclude='./build*' --exclude=.git --exclude=node_modules -c . |
        tar -C "$folder/source" -x
    glibc_with_mounts "$folder/root" "$(printf '%s\n' /dev /proc /sys "$folder"/{conda,source})" \
        chroot "$folder/root" /usr/bin/env -i PATH=/usr/bin HOME=/tmp LANG=C.UTF-8 \
        bash "$folder/source/scripts/rows/glibc-inside.sh" "$version" "$folder/conda"
}
