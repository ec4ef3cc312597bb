# shellcheck shell=bash
# Counts the results of `bazel test`. Each test target counts once.
#
# Bazel calls a target passed even if it skipped all its cases, so this reads
# its test.xml too. Such a target counts as skipped. One that skipped only some
# cases counts as passed, and those cases are listed.

passed=0
failed=0
skipped=0
skip_notes=()

# reports_of LABEL EVENTS: prints the path of the test.xml of each shard.
reports_of() {
  local uri
  grep -F "{\"id\":{\"testResult\":{\"label\":\"$1\"" "$2" |
    sed -n 's|.*"name":"test.xml","uri":"file://\([^"]*\)".*|\1|p' |
    while read -r uri; do printf '%b\n' "${uri//%/\\x}"; done
}

# cases_in REPORT...: prints "ran NAME" or "skipped NAME" for each case.
cases_in() {
  awk 'function attribute(key) {
         match($0, " " key "=\"[^\"]*")
         return substr($0, RSTART + length(key) + 3, RLENGTH - length(key) - 3)
       }
       BEGIN { RS = "<" }
       /^testcase / { name[++count] = attribute("classname") "." attribute("name") }
       /^skipped[ >\/]/ || /^testcase .*status="notrun"/ { is_skipped[count] = 1 }
       END { for (i = 1; i <= count; ++i) print (is_skipped[i] ? "skipped" : "ran"), name[i] }' \
    "$@" </dev/null
}

# count_results STATUS LOG EVENTS: adds one run of Bazel to the counts, given its
# exit status, its output and its --build_event_json_file.
count_results() {
  local label reports cases name failures
  while read -r label _; do
    mapfile -t reports < <(reports_of "$label" "$3")
    cases=$(cases_in "${reports[@]}")
    if ! grep -q '^ran ' <<<"$cases"; then
      ((++skipped))
      skip_notes+=("$label, as a whole")
      continue
    fi
    ((++passed))
    while read -r _ name; do
      skip_notes+=("$label, only the case $name")
    done < <(grep '^skipped ' <<<"$cases")
  done < <(grep -E '^//\S+ +(\(.*cached\) )?(PASSED|SKIPPED)' "$2")

  failures=$(grep -cE '^//\S+ +(\(.*cached\) )?(FAILED|TIMEOUT|NO STATUS|INCOMPLETE)' "$2" || true)
  # Something other than a test may have failed to build.
  failed=$((failed + ($1 != 0 && failures == 0 ? 1 : failures)))
}

print_results() {
  if ((${#skip_notes[@]} > 0)); then printf 'Skipped: %s\n' "${skip_notes[@]}" | sort -u; fi
  echo "$passed passed, $failed failed, $skipped skipped"
}
