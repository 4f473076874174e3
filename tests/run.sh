#!/bin/bash
# Runs each argument as a suite of tests. Prints a line for each, its skips, and all the output of
# one that fails, or with V=1 of every one. A program that does not use cmocka counts as one test.
set -u

passed=0 failed=0 skipped=0

# cmocka names each failure and skip again at the end, so only those before the totals count.
count() {
    sed '/^\[=*\].* run\.$/q' <<<"$output" | grep -c "^\[ *$1 *\]"
}

for suite; do
    # shellcheck disable=SC2086 # a suite is a command with its arguments
    output=$(timeout --foreground --verbose --signal=KILL "${SUITE_SECONDS:-600}" $suite 2>&1)
    status=$?
    begun=$(count RUN) passes=$(count OK) skips=$(count SKIPPED) failures=$(count FAILED)

    # A sanitizer's report in a child, or an exit within a test, may leave the status at 0.
    if ((status || passes + skips != begun)) || grep -qE 'Sanitizer:|runtime error:' <<<"$output"; then
        printf '%s\n%s: FAILED, with status %d\n' "$output" "$suite" $status
        ((failures)) || failures=1
    else
        ((begun)) || passes=1
        [ "${V:-}" != 1 ] || echo "$output"
        echo "$suite: $passes passed"
        awk '/^\[ RUN/ { name = $NF; why = ""; next }
            /^\[  SKIPPED/ && $NF == name { print "    skipped " name ":" why; name = "" }
            { why = why " " $0 }' <<<"$output"
    fi
    ((passed += passes, failed += failures, skipped += skips))
done
echo "$passed passed, $failed failed, $skipped skipped"
((passed && !failed))
