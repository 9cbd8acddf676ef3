<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="turngate" tests="6" failures="2" errors="1" time="0.000">
  <testsuite name="finance" tests="6" failures="2" errors="1" skipped="0" time="0.000" timestamp="2026-01-01T00:00:00">
    <testcase classname="finance.cash-flow" name="cash-flow: turn 1" time="0.000"/>
    <testcase classname="finance.cash-flow" name="cash-flow: turn 2" time="0.000"/>
    <testcase classname="finance.cash-flow" name="cash-flow: turn 3" time="0.000">
      <failure type="failed" message="turn 3 fails: `answer` 0.00: expected `25587`, got `387,589`">`answer` 0.00: expected `25587`, got `387,589`
missing `subtract`, called `add`

user: What is the difference?
call: add(a=206588, b=181001)
agent: The difference is 387,589.
expected: 25587</failure>
    </testcase>
    <testcase classname="finance.cash-flow" name="cash-flow: turn 4" time="0.000">
      <failure type="failed" message="turn 4 fails: `answer` 0.00: expected `14.1%`, got `214.1%`">`answer` 0.00: expected `14.1%`, got `214.1%`

user: As a percentage?
call: divide(a=387589, b=181001)
agent: That is 214.1%.
expected: 14.1%</failure>
    </testcase>
    <testcase classname="finance.fine" name="fine: turn 1" time="0.000"/>
    <testcase classname="finance.down" name="down: turn 1" time="0.000">
      <error type="errored" message="turn 1 could not be graded: no reply: HTTP 429 from the provider">no reply: HTTP 429 from the provider

user: Question 1 of down?
expected: 1</error>
    </testcase>
  </testsuite>
</testsuites>
