<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="turngate" tests="7" failures="0" errors="5" time="0.000">
  <testsuite name="finance" tests="7" failures="0" errors="5" skipped="0" time="0.000" timestamp="2026-01-01T00:00:00">
    <testcase classname="finance.cash-flow" name="cash-flow: turn 1" time="0.000"/>
    <testcase classname="finance.cash-flow" name="cash-flow: turn 2" time="0.000"/>
    <testcase classname="finance.cash-flow" name="cash-flow: turn 3" time="0.000">
      <error type="suspect" message="turn 3 may be broken: `answer` 1.00 → 0.00: expected `25587`, got `387,589`">`answer` 1.00 → 0.00: expected `25587`, got `387,589`
missing `subtract`, called `add`

user: What is the difference?
call: add(a=206588, b=181001)
agent: The difference is 387,589.
expected: 25587</error>
    </testcase>
    <testcase classname="finance.cash-flow" name="cash-flow: turn 4" time="0.000">
      <error type="suspect" message="turn 4 may be broken: `answer` 1.00 → 0.00: expected `14.1%`, got `214.1%`">`answer` 1.00 → 0.00: expected `14.1%`, got `214.1%`
`divide` argument `a`: `25587` → `387589`

user: As a percentage?
call: divide(a=387589, b=181001)
agent: That is 214.1%.
expected: 14.1%</error>
    </testcase>
    <testcase classname="finance.first" name="first: turn 1" time="0.000">
      <error type="errored" message="turn 1 could not be graded: no reply: HTTP 429 from the provider">no reply: HTTP 429 from the provider

user: Question 1 of first?
expected: 1</error>
    </testcase>
    <testcase classname="finance.first" name="first: turn 2" time="0.000">
      <error type="errored" message="turn 2 could not be graded: not reached: an earlier turn got no reply">not reached: an earlier turn got no reply

user: Question 2 of first?
expected: 1</error>
    </testcase>
    <testcase classname="finance.second" name="second: turn 1" time="0.000">
      <error type="errored" message="turn 1 could not be graded: no reply: HTTP 429 from the provider">no reply: HTTP 429 from the provider

user: Question 1 of second?
expected: 1</error>
    </testcase>
  </testsuite>
</testsuites>
