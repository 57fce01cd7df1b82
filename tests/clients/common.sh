# Shared plumbing, sourced by every client script. See docs/testing.md.
set -euo pipefail
NAME=$(basename "$0" .sh)
HERE=$(cd "$(dirname "$0")" && pwd)
MODE=${1:-quick}
[[ $MODE =~ ^(quick|full)$ ]] || { echo "usage: $NAME.sh [quick|full]" >&2; exit 2; }
[ "$MODE" = quick ] && LIMIT=${LIMIT:-600} || LIMIT=${LIMIT:-14400} # seconds, per command
. "$HERE/install.sh"
: >"$RUN/results"

# Prints the closing line on every way out. Passing nothing is a failure.
finish() {
    local rc=$? word n=()
    [ $rc = 0 ] || record FAIL "$NAME.sh stopped early (exit $rc)"
    for word in PASS FAIL SKIP; do n+=("$(grep -c "^$word " "$RUN/results" || true)"); done
    grep '^FAIL ' "$RUN/results" | cut -c1-200 | sed -n 1,40p || true
    cat "$RUN/results" >"$CLIENTS/$NAME.results"
    rm -rf "$RUN"
    echo "$((SECONDS)) s; details in $LOG"
    echo "$NAME: ${n[0]} passed, ${n[1]} failed, ${n[2]} skipped"
    [ "${n[0]}" -gt 0 ] && [ "${n[1]}" = 0 ] && exit 0 || exit 1
}
trap finish EXIT

# Ends the installing: from here on the clock runs and every kernel cache is empty.
# Set CACHE to a directory to keep the caches between runs instead.
begin() {
    export XDG_CACHE_HOME=${CACHE:-$RUN/cache} XDG_DATA_HOME=${CACHE:-$RUN/cache}
    mkdir -p "$XDG_CACHE_HOME"
    SECONDS=0
}

record() { echo "$*" >>"$RUN/results"; }

# run CMD...: runs it under the time limit; its output is left in $RUN/out and added to the log.
run() {
    local rc=0
    timeout -k 5 "$LIMIT" "$@" >"$RUN/out" 2>&1 </dev/null || rc=$?
    { echo "### $* (exit $rc at $SECONDS s)"; cat "$RUN/out"; } >>"$LOG"
    return $rc
}

# check LABEL CMD...: one test, judged by its exit status.
check() { if run "${@:2}"; then record PASS "$1"; else record FAIL "$1 (exit $?)"; fi; }

# tally CMD...: many tests, one per line that starts with PASS, FAIL or SKIP. A crash is one more failure.
tally() {
    run "$@" || record FAIL "${*##*/} (exit $?)"
    grep -aE '^(PASS|FAIL|SKIP) ' "$RUN/out" >>"$RUN/results" || record FAIL "${*##*/} reported no test"
}

# pytests ARGS...: runs pytest in a worker that is restarted when the driver crashes or hangs.
pytests() {
    local rc=0
    run "$PY" -m pytest -v -n1 --max-worker-restart=50 --timeout=300 --timeout-method=thread \
        -p no:cacheprovider --durations=15 --tb=short "$@" || rc=$?
    sed -nE 's/^\[gw[0-9]+\] \[ *[0-9]+%\] (SUB)?(PASS|FAIL|SKIP|ERROR|XFAIL|XPASS)[A-Z]*/\2/p' "$RUN/out" |
        sed -E 's/^ERROR/FAIL/; s/^XFAIL/SKIP/; s/^XPASS/PASS/; s/^(PASS|FAIL|SKIP) ?/\1 /' >"$RUN/batch"
    cat "$RUN/batch" >>"$RUN/results"
    [ $rc = 0 ] || grep -q '^FAIL ' "$RUN/batch" || record FAIL "pytest (exit $rc)"
}
