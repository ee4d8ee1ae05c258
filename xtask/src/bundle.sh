#!/bin/sh
# Runs gputime's tests and benchmarks on this machine's GPU.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
export PATH="$here/bin:$PATH"
export LD_LIBRARY_PATH="$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
# The tests and benchmarks compile their OpenCL and OpenGL programs here.
export CPATH="$here/include${CPATH:+:$CPATH}"
export LIBRARY_PATH="$here/lib${LIBRARY_PATH:+:$LIBRARY_PATH}"
action=${1:-}
[ $# -eq 0 ] || shift

case $action in
test)
    tools=$(mktemp -d)
    trap 'rm -rf "$tools"' EXIT
    mkdir "$tools/vulkan"
    tar -xzf "$here/validation.tar.gz" -C "$tools/vulkan"
    # Tests that need a software driver or an installed program are skipped here.
    env -u CI GPUTIME_TEST_DRIVER=machine GPUTIME_TEST_TOOLS="$tools" \
        LD_LIBRARY_PATH="$tools/vulkan/lib:$LD_LIBRARY_PATH" "$here/bin/tests" "$@"
    ;;
bench) exec xtask bench "$@" --binaries "$here/bin" ;;
exec) exec "$@" ;;
*)
    echo "usage: $0 test [FILTER] | bench [SUITE] [OPTIONS] | exec PROGRAM [ARG...]" >&2
    exit 2
    ;;
esac
