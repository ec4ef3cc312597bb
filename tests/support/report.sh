# shellcheck shell=bash
# Lets a shell test tell Bazel that it could not run all of its cases. Bazel
# itself knows only the exit status, and .ci/run reads the skips from test.xml.

reported_cases=

# add_case NAME XML
add_case() {
  reported_cases+="<testcase name=\"$1\" classname=\"${TEST_TARGET##*:}\">$2</testcase>"$'\n'
  printf '<testsuites><testsuite name="%s">\n%s</testsuite></testsuites>\n' \
    "$TEST_TARGET" "$reported_cases" >"$XML_OUTPUT_FILE"
}

# report_passed NAME
report_passed() { add_case "$1" ""; }

# report_skipped NAME REASON. The reason must need no escaping in XML.
report_skipped() {
  echo "SKIPPED: $1: $2"
  add_case "$1" "<skipped message=\"$2\"/>"
}
