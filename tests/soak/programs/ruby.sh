# shellcheck shell=sh
ruby <<'END'
require "json"
require "digest"
numbers = Enumerator.new { |out| (1..).each { out << _1 * 7919 % 10007 } }
rows = Array.new(200_000) { { "n" => numbers.next } }
sums = Array.new(3) { Thread.new { JSON.parse(rows.to_json).sum { _1["n"] } } }.map(&:value)
raise "the threads differ" if sums.uniq.size != 1
puts (1..50_000).count { Integer("x") rescue true }, Digest::SHA256.hexdigest(sums.inspect)
END
