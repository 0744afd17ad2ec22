# shellcheck shell=bash
# What the Debian rows check: the README's commands, each time in a fresh copy of the working tree.

# shellcheck source=scripts/rows/debootstrap.sh
source "$(dirname "${BASH_SOURCE[0]}")/debootstrap.sh"

test_options=()
[[ -z ${SPROF_MATRIX_QUICK-} ]] || test_options=(--quick)

# fresh_tree ROOT USER: makes the copy in which `as` runs commands.
fresh_tree() {
    local root=$1 user=$2
    inside "$root" id "$user" &> /dev/null || inside "$root" useradd --create-home "$user"
    rm -rf "$root/srv/$user"
    copy_tree "$root/srv/$user"
    inside "$root" chown -R "$user:" "/srv/$user"
}

# as ROOT USER COMMAND...
as() {
    local root=$1 user=$2
    shift 2
    step "as $user: $*"
    inside "$root" setpriv --reuid "$user" --regid "$user" --init-groups \
        env -C "/srv/$user" HOME="/srv/$user" "$@"
}

# expect PATTERN COMMAND...: the command must succeed, and print something that matches.
expect() {
    local pattern=$1 output status=0
    shift
    output=$("$@" 2>&1) || status=$?
    echo "$output"
    ((status == 0)) || fail "It ended with status $status."
    [[ $output =~ $pattern ]] || fail "Nothing in that matches '$pattern'."
}

# The demo's report must have a line of its source, so samples, names and lines all work.
check_demo() {
    as "$1" "$2" scripts/run
    expect 'demo\.c' as "$1" "$2" scripts/run report build/demo.spr --format json > /dev/null
}

check_real_program() {
    local query='WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 3000000)
        SELECT sum(i) FROM n'
    install_inside "$1" sqlite3
    expect '4500001500000.* 0 truncated; they cover (9[0-9]|100)' \
        as "$1" "$2" scripts/run sqlite3 :memory: "$query"
}

# check_debian SUITE ROOT
check_debian() {
    local root=$2
    bootstrap "$1" "$root"
    fresh_tree "$root" root
    check_demo "$root" root
    check_real_program "$root" root
    as "$root" root scripts/test "${test_options[@]}"

    install_inside "$root" clang
    fresh_tree "$root" root
    as "$root" root env CC=clang scripts/test --quick
}
