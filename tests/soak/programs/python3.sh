# shellcheck shell=sh
# A part of CPython's own test suite: threads, signals, subprocesses, sockets and pipes among it.
/usr/bin/python3 -m unittest test.test_json test.test_re test.test_zlib test.test_queue \
    test.test_select test.test_mmap test.test_fork1 test.test_exceptions 2> log
tail -n 1 log
