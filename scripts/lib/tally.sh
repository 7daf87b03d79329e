# shellcheck shell=bash
# Counts results in the file $TALLY, so that other processes can add theirs.

# Usage: tally PASSED FAILED SKIPPED WHAT
tally() { echo "$*" >>"$TALLY"; }

# Usage: tally_command WHAT COMMAND...
# Counts COMMAND as one test.
tally_command() {
    if "${@:2}"; then tally 1 0 0 "$1"; else tally 0 1 0 "$1"; fi
}

# Usage: tally_runner STATUS PASSED FAILED SKIPPED WHAT
# A runner that fails without naming a test, or that runs none, counts as one failure.
tally_runner() {
    local status=$1 passed=${2:-0} failed=${3:-0} skipped=${4:-0}
    if ((failed == 0 && (status != 0 || passed + skipped == 0))); then failed=1; fi
    tally "$passed" "$failed" "$skipped" "$5"
}

# Prints what failed or was skipped, then the totals. Succeeds if something passed and nothing failed.
tally_report() {
    awk '{
        passed += $1; failed += $2; skipped += $3
        what = $0; sub(/^[0-9]+ [0-9]+ [0-9]+ /, "", what)
        if ($2) print "FAILED: " what " (" $2 ")"
        if ($3) print "SKIPPED, so not tested: " what " (" $3 ")"
    } END {
        printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
        exit failed || !passed
    }' "$TALLY"
}
