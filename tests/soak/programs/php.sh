# shellcheck shell=sh
php <<'END'
<?php
$fiber = new Fiber(function () { for ($i = 1;; $i++) Fiber::suspend(md5("$i")); });
$rows = [$fiber->start()];
while (count($rows) < 300000) $rows[] = $fiber->resume();
usort($rows, fn($a, $b) => strcmp($a, $b));
if (unserialize(serialize($rows)) !== json_decode(json_encode($rows))) exit(1);
echo preg_match_all('/\b0\w+/', implode(' ', $rows)), ' ', sha1(implode($rows)), "\n";
END
