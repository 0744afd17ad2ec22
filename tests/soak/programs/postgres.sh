# shellcheck shell=sh
# Debian keeps the server's programs off PATH. pgbench moves money, so the books must balance.
for folder in /usr/lib/postgresql/*/bin; do PATH=$folder:$PATH; done
export PGHOST="$PWD" PGUSER=soak PGDATABASE=postgres
initdb --no-sync -U soak -A trust data > log
pg_ctl -s -D data -l log -o "-h '' -k '$PWD' -F" start
trap 'pg_ctl -s -D data stop' EXIT
pgbench -iq 2> log
pgbench -c 4 -t 300 | grep 'actually processed'
psql -Atc 'select (select sum(abalance) from pgbench_accounts) = sum(delta) from pgbench_history'
