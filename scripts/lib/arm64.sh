# shellcheck shell=bash
# Builds sprof for arm64 on another CPU, against Debian's packages unpacked in build-arm64. The
# machine's own package database never hears of them.

arm64=${project:?}/build-arm64
arm64_root=$arm64/root
mapfile -t arm64_libraries < <(printf '%s\n' libcmocka-dev "${build_packages[@]:?}" |
    grep -e '-dev$')

# arm64_apt ROOT ARGUMENT...: apt-get, as on an arm64 system that has no package yet. If there
# is a file ROOT.apt/sources.list, it takes the place of this machine's sources.
arm64_apt() {
    local state=$1.apt
    shift
    if [[ -e $state/sources.list ]]; then
        set -- -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=- "$@"
    fi
    mkdir -p "$state"/{lists,cache/archives}/partial
    touch "$state/status"
    apt-get -qq -y -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
        -o "Dir::State::Lists=$state/lists" -o "Dir::State::status=$state/status" \
        -o "Dir::Cache=$state/cache" -o Debug::NoLocking=true -o APT::Sandbox::User="$(id -un)" \
        "$@" >&2
}

# A link to an absolute path would lead the cross linker to this machine's own files.
make_links_relative() {
    local link
    while IFS= read -rd '' link; do
        ln -sfnr "$1$(readlink "$link")" "$link"
    done < <(find "$1/usr/lib" -type l -lname '/*' -print0)
}

# arm64_unpack ROOT PACKAGE...: adds the packages, and all that they depend on. None of their
# scripts is run.
arm64_unpack() {
    local root=$1 archive name
    shift
    ! grep -qsxF -- "$*" "$root.apt/requests" || return 0
    echo "Unpacking arm64 packages in $root" >&2
    # One source that is out of reach fails the update, and the others may be enough.
    arm64_apt "$root" update || true
    arm64_apt "$root" --download-only --no-install-recommends install "$@"
    for name in bin sbin lib; do
        mkdir -p "$root/usr/$name"
        ln -sfn "usr/$name" "$root/$name"
    done
    for archive in "$root".apt/cache/archives/*.deb; do
        [[ ! -e $archive.unpacked ]] || continue
        dpkg-deb --fsys-tarfile "$archive" | tar -x --keep-directory-symlink -C "$root"
        touch "$archive.unpacked"
    done
    make_links_relative "$root"
    echo "$*" >> "$root.apt/requests"
}

# Debian's cross compiler cannot be installed beside gcc-multilib, which the tests need. So it is
# unpacked too, unless it is there, and only what it runs on is installed.
unpack_cross_compiler() {
    local folder=$arm64/compiler version archive
    arm64_compiler=$(command -v aarch64-linux-gnu-gcc) && return
    version=$(gcc -dumpversion)
    arm64_compiler=$folder/usr/bin/aarch64-linux-gnu-gcc-$version
    [[ ! -e $folder/complete ]] || return 0
    mkdir -p "$folder"
    env -C "$folder" apt-get -qq -o APT::Sandbox::User="$(id -un)" download \
        {gcc,cpp}-"$version"-aarch64-linux-gnu "libgcc-$version-dev-arm64-cross" \
        libgcc-s1-arm64-cross >&2
    for archive in "$folder"/*.deb; do
        dpkg-deb -x "$archive" "$folder"
    done
    ln -sfn /usr/aarch64-linux-gnu/bin "$folder/usr/aarch64-linux-gnu/bin"
    touch "$folder/complete"
}

write_cross_file() {
    local libraries=$arm64_root/usr/lib/aarch64-linux-gnu
    cat << END
[binaries]
c = ['$arm64_compiler', '--sysroot=$arm64_root']
ar = 'aarch64-linux-gnu-ar'
ld = 'aarch64-linux-gnu-ld'
objcopy = 'aarch64-linux-gnu-objcopy'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['qemu-aarch64', '-L', '$arm64_root']

[properties]
sys_root = '$arm64_root'
pkg_config_libdir = ['$libraries/pkgconfig', '$arm64_root/usr/share/pkgconfig']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'armv8-a'
endian = 'little'
END
}

# Builds sprof and its unit tests in build-arm64/build.
arm64_build() {
    local cross_file=()
    want gcc binutils-aarch64-linux-gnu qemu-user
    unpack_cross_compiler
    arm64_unpack "$arm64_root" "${arm64_libraries[@]}"
    if [[ ! -e $arm64/build/build.ninja ]]; then
        write_cross_file > "$arm64/cross.ini"
        cross_file=(--cross-file "$arm64/cross.ini")
    fi
    build build-arm64/build "${cross_file[@]}" -Dtests=true -Dwerror=true -Dauto_features=enabled
}
