# shellcheck shell=bash
# Toolchains from conda-forge, each with a glibc of its own to build against. Nothing here needs
# root, and everything prints on stderr. Source common.sh first.

conda_cache=${project:?}/build-conda
conda_triplet=x86_64-conda-linux-gnu

# What sprof's build needs besides a compiler. A caller may pin any of them by naming it again.
conda_build_packages=(meson ninja pkg-config elfutils libcapstone libmicrohttpd libunistring
    libunwind ncurses zlib zstd xz bzip2)

conda_require() {
    command -v "$1" > /dev/null && return
    echo "This needs $1 on PATH, $2." >&2
    return 1
}

# conda_install PREFIX PACKAGE...: keeps a prefix that was made from the same list.
conda_install() {
    local prefix=$1
    shift
    [[ -e $prefix/wanted && $(< "$prefix/wanted") == "$*" ]] && return
    conda_require micromamba "to fetch a toolchain from conda-forge"
    echo "Fetching packages from conda-forge into $prefix" >&2
    rm -rf "$prefix"
    CONDA_PKGS_DIRS=$conda_cache/pkgs micromamba create --quiet --yes --root-prefix "$conda_cache" \
        --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
    echo "$*" > "$prefix/wanted"
}

# private_apt FOLDER ARGUMENT...: apt-get in that folder, with lists of its own, since only root can
# update the system's.
private_apt() (
    conda_require apt-get "to fetch what conda-forge lacks"
    mkdir -p "$1"/{lists/partial,cache}
    cd "$1" && apt-get -qq -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1/cache" \
        -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=true "${@:2}"
)

# Unpacks Debian's packages of what conda-forge lacks, in $conda_cache/debian.
conda_fetch_debian() {
    local work=$conda_cache/apt package
    local packages=(libcjson1 libcjson-dev libiberty-dev scdoc libbpf-dev libpfm4-dev linux-libc-dev)
    [[ $(cat "$conda_cache/debian/wanted" 2> /dev/null) == "${packages[*]}" ]] && return
    rm -rf "$work" "$conda_cache/debian"
    private_apt "$work" update >&2
    private_apt "$work" download "${packages[@]}" >&2
    for package in "$work"/*.deb; do
        dpkg-deb --extract "$package" "$work/files"
    done
    echo "${packages[*]}" > "$work/files/wanted"
    mv "$work/files" "$conda_cache/debian"
    rm -rf "$work"
}

# conda_toolchain PREFIX PACKAGE...: makes a prefix in which sprof can be built. The packages name
# at least gcc_impl_linux-64 and sysroot_linux-64.
conda_toolchain() {
    local prefix=$1 debian=$conda_cache/debian/usr tool
    conda_install "$@" "${conda_build_packages[@]}"
    conda_fetch_debian
    cp -a "$debian"/include/{cjson,libiberty} "$prefix/include"
    cp -a "$debian"/lib/*/{libcjson.so*,libiberty.a} "$prefix/lib"
    sed "s|^libdir=.*|libdir=$prefix/lib|; s|^includedir=.*|includedir=$prefix/include|" \
        "$debian"/lib/*/pkgconfig/libcjson.pc > "$prefix/lib/pkgconfig/libcjson.pc"
    # conda's gcc gives a run-time search path even to a static PIE, which then cannot start.
    sed -i 's/%{!static:-rpath \([^}]*\)}/%{!static:%{!static-pie:-rpath \1}}/' \
        "$prefix"/lib/gcc/*/*/specs
    for tool in "$prefix/bin/$conda_triplet"-*; do
        [[ -e $prefix/bin/${tool##*/"$conda_triplet"-} ]] ||
            ln -s "${tool##*/}" "$prefix/bin/${tool##*/"$conda_triplet"-}"
    done
}

# conda_add_bpf_and_pfm PREFIX: sprof loads both libraries from the system on which it runs, so the
# build needs only their headers, and the system's clang. The sysroot's linux/bpf.h is too old.
conda_add_bpf_and_pfm() {
    local prefix=$1 debian=$conda_cache/debian/usr
    need clang
    cp -a "$debian"/include/{bpf,perfmon} "$prefix/include"
    cp --remove-destination "$debian/include/linux/bpf.h" \
        "$prefix/$conda_triplet/sysroot/usr/include/linux"
    sed "s|^prefix=.*|prefix=$prefix|; /^Libs:/d; /^Requires/d" \
        "$debian"/lib/*/pkgconfig/libbpf.pc > "$prefix/lib/pkgconfig/libbpf.pc"
}

# conda_activate PREFIX: makes Meson use that toolchain, and none of this system's libraries.
conda_activate() {
    unset PKG_CONFIG_PATH CPATH C_INCLUDE_PATH LIBRARY_PATH CFLAGS
    export PATH=$1/bin:$PATH CC=gcc PKG_CONFIG_LIBDIR=$1/lib/pkgconfig
    # The prefix has an iconv.h and an unwind.h that must not hide those of glibc and gcc.
    export CPPFLAGS="-idirafter $1/include" LDFLAGS="-L$1/lib -Wl,-rpath,$1/lib"
}
