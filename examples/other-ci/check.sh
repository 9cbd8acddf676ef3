#!/bin/sh
# Usage: check.sh origin/main
# Keep .turngate/ between jobs, and publish turngate-results/.
set -eu
base=$(git merge-base "$1" HEAD)
baseline=.turngate/$base.json
results=turngate-results/results.json
status=0

if [ "$base" = "$(git rev-parse HEAD)" ]; then
  # On the base branch. Failing turns belong in a baseline; an outage does not.
  turngate run --repeats 3 -o "$results" || status=$?
  [ "$status" -le 1 ] || exit "$status"
  mkdir -p .turngate
  # A rerun that did worse, as with server errors, leaves the commit's baseline alone.
  if [ ! -f "$baseline" ] || turngate diff "$baseline" "$results" >/dev/null; then
    cp "$results" "$baseline"
  fi
  status=0
elif [ -f "$baseline" ]; then
  turngate run --baseline "$baseline" -o "$results" || status=$?
  [ "$status" -ne 2 ] || exit 2
  for report in comment.md report.html junit.xml; do
    turngate diff "$baseline" "$results" -o "turngate-results/$report" || [ $? -ne 2 ]
  done
else
  echo "No baseline for $base, so any failing turn fails this job." >&2
  turngate run -o "$results" || status=$?
  [ "$status" -ne 2 ] || exit 2
  turngate report "$results" -o turngate-results/junit.xml
fi
exit "$status"
