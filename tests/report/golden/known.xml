<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="turngate" tests="7" failures="0" errors="0" time="0.000">
  <testsuite name="finance" tests="7" failures="0" errors="0" skipped="3" time="0.000" timestamp="2026-01-01T00:00:00">
    <testcase classname="finance.old-bug" name="old-bug: turn 1" time="0.000"/>
    <testcase classname="finance.old-bug" name="old-bug: turn 2" time="0.000">
      <skipped type="known_failure" message="turn 2 does not pass: known failure: `The old API rounds`">known failure: `The old API rounds`
`answer` 0.00: expected `1`, got `3`

user: Question 2 of old-bug?
agent: 3
expected: 1</skipped>
    </testcase>
    <testcase classname="finance.fx" name="fx: turn 1" time="0.000"/>
    <testcase classname="finance.fx" name="fx: turn 2" time="0.000">
      <skipped type="known_failure" message="turn 2 does not pass: known failure: `No rates yet`">known failure: `No rates yet`
the agent crashed: `KeyError: &#39;rate&#39;` at `agent.py:12`

user: Second?
expected: 1
Traceback (most recent call last):
  File &#34;/app/agent.py&#34;, line 12, in reply
    rate = rates[&#34;rate&#34;]
KeyError: &#39;rate&#39;</skipped>
    </testcase>
    <testcase classname="finance.fx" name="fx: turn 3" time="0.000">
      <skipped type="known_failure" message="turn 3 does not pass: known failure: `No rates yet`">known failure: `No rates yet`
not reached: an earlier turn got no reply

user: Third?
expected: 1</skipped>
    </testcase>
    <testcase classname="finance.mended" name="mended: turn 1" time="0.000">
      <system-out>passes again; if it is fixed, remove its `known_failure`: `Wrong in leap years`</system-out>
    </testcase>
    <testcase classname="finance.mended" name="mended: turn 2" time="0.000"/>
  </testsuite>
</testsuites>
