# shellcheck shell=sh
sqlite3 test.db <<'END'
pragma journal_mode = wal;
create table t as
  with recursive c(i) as (select 1 union all select i + 1 from c where i < 400000)
  select i, printf('%x', i * 2654435761 % 4294967296) h, i % 1000 g from c;
create index by_h on t(h);
delete from t where i % 3 = 0;
vacuum;
select count(*), sum(a.g) from t a join t b on a.h = b.h;
pragma integrity_check;
END
