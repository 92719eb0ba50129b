#!/bin/sh
# A container is reached from outside, which takes a key. So the first start makes one.
set -eu
if [ "${1:-}" = serve ]; then
    facewright keys create --role admin --label 'first start' --if-first
fi
exec facewright "$@"
