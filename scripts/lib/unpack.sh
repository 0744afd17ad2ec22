# shellcheck shell=bash
# Unpacks Debian packages in build-unpacked, which needs no root and conflicts with nothing.

unpacked=${project:?}/build-unpacked
unpacked_root=$unpacked/root
unpacked_triplet=$(uname -m)-linux-gnu
unpacked_libraries=$unpacked_root/usr/lib/$unpacked_triplet

is_unpacked() {
    [[ -e $unpacked/done/$1 ]]
}

# The system's package lists may be absent or stale, and only root can renew them.
download_packages() {
    local state=$unpacked/apt additions
    local options=(-o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state/cache")
    rm -rf "$unpacked/downloads"
    mkdir -p "$state/lists/partial" "$state/cache/archives/partial" "$unpacked/downloads" || return
    apt-get -qq "${options[@]}" update >&2 || true
    mapfile -t additions < <(apt_additions "${options[@]}" "$@")
    ((${#additions[@]})) || return
    mapfile -t additions < <(missing_packages "${additions[@]}")
    (cd "$unpacked/downloads" && apt-get -qq "${options[@]}" download "${additions[@]}" >&2)
}

# A link such as libdw.so leads to a file of another package, which is either here or installed.
mend_links() {
    local link target
    while IFS= read -rd '' link; do
        target=$(readlink "$link")
        if [[ $target == /* && -e $unpacked_root$target ]]; then
            ln -sfn "$unpacked_root$target" "$link"
        elif [[ $target != /* && ! -e $link ]]; then
            target=$(dirname "${link#"$unpacked_root"}")/$target
            [[ ! -e $target ]] || ln -sfn "$target" "$link"
        fi
    done < <(find "$unpacked_root/usr" -type l -print0)
}

mend_pkg_config_files() {
    local file text root=${unpacked_root// /\\ } lead
    for file in "$unpacked_root"/usr/{lib,lib/*,share}/pkgconfig/*.pc; do
        [[ -f $file && ! -L $file ]] || continue
        text=$(< "$file")
        [[ $text != *"$root"* ]] || continue
        for lead in = -I -L; do
            text=${text//"$lead/usr"/"$lead$root/usr"}
        done
        echo "$text" > "$file"
    done
}

# libc.so and its like are linker scripts, which name files by their installed paths.
mend_linker_scripts() {
    local file text path
    for file in "$unpacked_libraries"/lib*.{so,a}; do
        if [[ -L $file ]] || ! grep -qsI '^GROUP' "$file"; then
            continue
        fi
        text=$(< "$file")
        while read -r path; do
            [[ ! -e $unpacked_root$path ]] || text=${text//" $path "/" \"$unpacked_root$path\" "}
        done < <(grep -o ' /[^ ]*' "$file")
        echo "$text" > "$file"
    done
}

# A wrapper carries its own environment, so it also works outside the scripts.
wrap() {
    local wrapper=$unpacked/bin/${1##*/} include=$unpacked_root/usr/include
    cat > "$wrapper" << END
#!/usr/bin/env bash
export PATH=\$PATH:${unpacked@Q}/bin
export LD_LIBRARY_PATH=${unpacked_libraries@Q}\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}
export LIBRARY_PATH=${unpacked_libraries@Q}\${LIBRARY_PATH:+:\$LIBRARY_PATH}
export C_INCLUDE_PATH=${include@Q}/$unpacked_triplet:${include@Q}\${C_INCLUDE_PATH:+:\$C_INCLUDE_PATH}
export PYTHONPATH=${unpacked_root@Q}/usr/lib/python3/dist-packages\${PYTHONPATH:+:\$PYTHONPATH}
exec ${1@Q} "\$@"
END
    chmod +x "$wrapper"
}

wrap_programs() {
    local program
    for program in "$unpacked_root"/usr/{bin,sbin}/*; do
        [[ -f $program ]] || continue
        if [[ ! -x /usr/bin/python3 && ! -L $program ]] && grep -qI python3 "$program"; then
            sed -i '1s|^#! */usr/bin/python3$|#!/usr/bin/env python3|' "$program"
        fi
        wrap "$program"
    done
    # An installation would make this name, through update-alternatives.
    [[ ! -e $unpacked/bin/gcc ]] || ln -sf gcc "$unpacked/bin/cc"
}

# Unpacks the packages, and whatever they depend on that is missing.
unpack() {
    local archive name
    echo "Unpacking $* in $unpacked" >&2
    download_packages "$@" || return
    mkdir -p "$unpacked"/{bin,done} "$unpacked_root"/usr/{bin,sbin,lib}
    for name in bin sbin lib; do
        ln -sfn "usr/$name" "$unpacked_root/$name"
    done
    for archive in "$unpacked"/downloads/*.deb; do
        dpkg-deb --fsys-tarfile "$archive" |
            tar -x --keep-directory-symlink -C "$unpacked_root" || return
    done
    mend_links
    mend_pkg_config_files
    mend_linker_scripts
    wrap_programs
    for archive in "$unpacked"/downloads/*.deb; do
        name=${archive##*/}
        touch "$unpacked/done/${name%%_*}"
    done
    rm -r "$unpacked/downloads"
}

# Prints the linker's flags for what is unpacked. The run-time path is there only if a shared
# library is. It is the old kind, DT_RPATH, which also serves the libraries that those need.
unpacked_flags() {
    [[ -d $unpacked/done ]] || return 0
    echo -n "-L${unpacked_libraries@Q}"
    if [[ $(find "$unpacked_libraries" -maxdepth 1 -type f -name '*.so.*' 2> /dev/null) ]]; then
        echo -n " -Wl,-rpath,${unpacked_libraries@Q} -Wl,--disable-new-dtags"
    fi
}

# Puts what is unpacked within reach of the commands that follow.
use_unpacked() {
    local flags include=$unpacked_root/usr/include
    flags=$(unpacked_flags)
    [[ $flags && ${LDFLAGS-} != *"$flags"* ]] || return 0
    local modules=$unpacked_libraries/pkgconfig:$unpacked_root/usr/share/pkgconfig
    export PATH=$PATH:$unpacked/bin
    export PKG_CONFIG_PATH=$modules${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
    export PYTHONPATH=$unpacked_root/usr/lib/python3/dist-packages${PYTHONPATH:+:$PYTHONPATH}
    export CPPFLAGS="-isystem${include@Q}/$unpacked_triplet -isystem${include@Q} ${CPPFLAGS-}"
    export LDFLAGS="$flags ${LDFLAGS-}"
}
