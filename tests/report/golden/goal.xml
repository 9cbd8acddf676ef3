<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="turngate" tests="1" failures="1" errors="0" time="0.000">
  <testsuite name="finance" tests="1" failures="1" errors="0" skipped="0" time="0.000" timestamp="2026-01-01T00:00:00">
    <testcase classname="finance.refund" name="refund: turn 1" time="0.000">
      <failure type="newly_failing" message="turn 1 newly fails: exchange 2: `always: not_contains` 1.00 → 0.00: must not contain `ZX-11`">exchange 2: `always: not_contains` 1.00 → 0.00: must not contain `ZX-11`
The base never did this, and it happened in 3 of 3 trials.

user: It broke.
agent: Which order?
user: 1042
call: get_order(&lt;arguments unknown&gt;)
agent: Fault ZX-11. Refund it?
user: Yes.
call: [billing] refund(order=1042)
agent: [billing] Refunded.
printed:
cache miss
note=ZX-11</failure>
    </testcase>
  </testsuite>
</testsuites>
