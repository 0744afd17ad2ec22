# shellcheck shell=sh
export GIT_AUTHOR_DATE='2001-01-01 0:0 +0000' GIT_COMMITTER_DATE='2001-01-01 0:0 +0000'
git init -q -b main first
cd first || exit
for round in 1 2 3 4 5 6 7 8; do
    seq "$round" "$round" 400000 | split -l 20000 - part
    git add -A
    git -c user.name=soak -c user.email=soak@localhost commit -qm "Round $round"
done
git gc -q --aggressive
git clone -q --no-local . ../second
git -C ../second fsck --strict
git -C ../second log -p | git hash-object --stdin
