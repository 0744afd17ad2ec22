# shellcheck shell=sh
# Debian does not ship Perl's own tests, so these use its test library on its core modules.
perl <<'END'
use strict; use warnings;
use Test::More; use Storable qw(freeze thaw); use Digest::SHA qw(sha256_hex);
use Math::BigInt; use Compress::Zlib; use threads;
my %table = map { $_ => [split //, sha256_hex($_)] } 1 .. 5000;
is_deeply(thaw(freeze(\%table)), \%table, 'storable');
my $text = join ' ', map { sha256_hex($_) } 1 .. 100000;
is(uncompress(compress($text)), $text, 'zlib');
is(scalar(() = $text =~ /\b[0-9a-f]{64}\b/g), 100000, 'patterns');
is(length Math::BigInt->new(3000)->bfac, 9131, 'big numbers');
is(scalar(grep { !eval { die "no\n" } } 1 .. 100000), 100000, 'die');
is($_->join, 500000500000, 'thread') for map { threads->create(sub { my $sum; $sum += $_ for 1 .. 1e6; $sum }) } 1 .. 3;
is(`echo forked`, "forked\n", 'child');
done_testing;
END
