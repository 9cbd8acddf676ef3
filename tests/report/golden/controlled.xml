<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="turngate" tests="7" failures="2" errors="0" time="0.000">
  <testsuite name="finance" tests="7" failures="2" errors="0" skipped="1" time="0.000" timestamp="2026-01-01T00:00:00">
    <testcase classname="finance.cash-flow" name="cash-flow: turn 1" time="0.000"/>
    <testcase classname="finance.cash-flow" name="cash-flow: turn 2" time="0.000"/>
    <testcase classname="finance.cash-flow" name="cash-flow: turn 3" time="0.000">
      <failure type="newly_failing" message="turn 3 newly fails: `answer` 1.00 → 0.00: expected `25587`, got `387,589`">`answer` 1.00 → 0.00: expected `25587`, got `387,589`
missing `subtract`, called `add`

user: What is the difference?
call: add(a=206588, b=181001)
agent: The difference is 387,589.
expected: 25587</failure>
    </testcase>
    <testcase classname="finance.cash-flow" name="cash-flow: turn 4" time="0.000">
      <failure type="newly_failing" message="turn 4 newly fails: `answer` 1.00 → 0.00: expected `14.1%`, got `214.1%`">`answer` 1.00 → 0.00: expected `14.1%`, got `214.1%`
`divide` argument `a`: `25587` → `387589`

user: As a percentage?
call: divide(a=387589, b=181001)
agent: That is 214.1%.
expected: 14.1%</failure>
    </testcase>
    <testcase classname="finance.drifts" name="drifts: turn 1" time="0.000"/>
    <testcase classname="finance.drifts" name="drifts: turn 2" time="0.000">
      <skipped type="fails_on_base" message="turn 2 fails on the base too: `answer` 1.00 → 0.00: expected `1`, got `2`">`answer` 1.00 → 0.00: expected `1`, got `2`

user: Question 2 of drifts?
agent: 2
expected: 1</skipped>
    </testcase>
    <testcase classname="finance.steady" name="steady: turn 1" time="0.000"/>
  </testsuite>
</testsuites>
