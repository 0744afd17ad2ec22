# shellcheck shell=bash
# Builds the archive that needs only glibc. Source common.sh and conda.sh first.

portable_glibc=2.28
portable_folder=${project:?}/build-portable

# Shows a command's output only if it fails.
portable_quietly() {
    "$@" > "$portable_folder/log" 2>&1 && return
    cat "$portable_folder/log" >&2
    return 1
}

# conda-forge's libdebuginfod is a dummy that fetches nothing, and Debian's needs a newer glibc. So
# this builds one from Debian's source of elfutils, in $portable_folder/elfutils.
portable_build_debuginfod() {
    local work=$portable_folder/apt source=$portable_folder/elfutils
    [[ $source/debuginfod/libdebuginfod.so.1 -nt $1/wanted ]] && return
    rm -rf "$work" "$source"
    mkdir -p "$work" "$source"
    # shellcheck disable=SC2016 # apt expands them
    private_apt "$work" indextargets --no-release-info 'Created-By: Packages' \
        --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' | sort -u > "$work/sources.list"
    local sources=(-o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=/dev/null)
    # Another repository than the system's own may offer no sources.
    private_apt "$work" "${sources[@]}" update >&2 || true
    private_apt "$work" "${sources[@]}" source --download-only elfutils >&2
    tar -C "$source" --strip-components=1 --no-same-owner -xf "$work"/elfutils_*.orig.tar.bz2
    rm -rf "$work"
    portable_quietly env -C "$source" ./configure --enable-libdebuginfod --disable-debuginfod \
        --disable-demangler --disable-nls
    portable_quietly make -C "$source/lib" -j "$(nproc)" CFLAGS='-O2 -Wno-error'
    portable_quietly make -C "$source/debuginfod" libdebuginfod.so CFLAGS='-O2 -Wno-error' \
        libelf=-lelf
}

# Prints the archive's path.
portable_archive() (
    local prefix=$portable_folder/conda build=$portable_folder/build debian=${conda_cache:?}/debian
    umask 022
    # Later builds of libcurl bring ICU and libstdc++, which would double the size.
    CONDA_OVERRIDE_GLIBC=$portable_glibc conda_toolchain "$prefix" gcc_impl_linux-64=14 \
        "sysroot_linux-64=$portable_glibc" patchelf make m4 libcurl=8.20 json-c
    ln -sf "$debian/usr/bin/scdoc" "$prefix/bin"
    conda_add_bpf_and_pfm "$prefix"
    conda_activate "$prefix"
    echo "Building sprof for glibc $portable_glibc" >&2
    portable_build_debuginfod "$prefix"
    [[ $build/build.ninja -nt $prefix/wanted ]] || rm -rf "$build"
    [[ -e $build ]] || portable_quietly meson setup "$build" "$project" --prefix=/opt/sprof \
        --libdir=lib -Dauto_features=enabled
    portable_quietly ninja -C "$build"

    local version name tree
    version=$("$build/sprof" --version)
    name=sprof-${version#sprof }-linux-$(uname -m)
    tree=$portable_folder/staged/$name
    rm -rf "$portable_folder/staged"
    portable_quietly meson install -C "$build" --no-rebuild --destdir "$portable_folder/staged"
    mv "$portable_folder/staged/opt/sprof" "$tree"
    rmdir "$portable_folder/staged/opt"
    # shellcheck disable=SC2016 # pkg-config expands it
    sed -i 's|^prefix=.*|prefix=${pcfiledir}/../..|' "$tree/lib/pkgconfig/sprof.pc"
    python3 -B "$project/scripts/portable/carry.py" "$tree" "$prefix" "$debian" \
        "$portable_folder/elfutils" "$portable_glibc" >&2
    if grep -rlF "$project/" "$tree" >&2; then
        echo "Those files hold a path of this machine." >&2
        return 1
    fi
    tar -C "$portable_folder/staged" --owner=0 --group=0 --numeric-owner --sort=name \
        -czf "$portable_folder/$name.tar.gz" "$name"
    echo "$portable_folder/$name.tar.gz"
)
