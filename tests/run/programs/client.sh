#!/bin/sh
# Sends each argument to server.c, and waits for the answer.
set -e
test -e ready
for rounds; do
    echo "$rounds" >requests
    read -r _ <>replies
done
