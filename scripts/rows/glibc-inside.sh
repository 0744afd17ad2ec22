# shellcheck shell=bash
# What a glibc row does inside its root folder. Usage: bash glibc-inside.sh VERSION PREFIX
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../common.sh"
# shellcheck source=scripts/conda.sh
source "$project/scripts/conda.sh"

/lib64/libc.so.6 | grep -F "version $1."
conda_activate "$2"
cd "$project"
scripts/test --quick
scripts/run -o build/sqlite.spr sqlite3 :memory: < tests/bench/workloads/query.sql > /dev/null
build/sprof report build/sqlite.spr | grep -F sqlite3VdbeExec
python3 -m pytest -q --tb=short -rs -m 'not quick' \
    tests/cli/test_{tracing,events,automatic,glibc}.py
