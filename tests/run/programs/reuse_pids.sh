#!/bin/sh
# Sets the process numbers of its pid namespace back, as a wrap does, and forks past its own number again.
set -e
echo 20000 >/proc/sys/kernel/ns_last_pid
sleep 0.6
echo $$ >/proc/sys/kernel/ns_last_pid
(:)
