<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="turngate" tests="10" failures="5" errors="0" time="0.000">
  <testsuite name="finance" tests="10" failures="5" errors="0" skipped="2" time="0.000" timestamp="2026-01-01T00:00:00">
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
    <testcase classname="finance.empty-period" name="empty-period: turn 1" time="0.000">
      <failure type="newly_failing" message="turn 1 newly fails: `asked_first`: called `draft_document` without asking; on main it asked: `There is no data. Which year should I use?`">`asked_first`: called `draft_document` without asking; on main it asked: `There is no data. Which year should I use?`
`draft_document` argument `year`: `2025` → `2031`

user: Write up 2031.
call: draft_document(year=2031)
agent: Drafted.</failure>
    </testcase>
    <testcase classname="finance.fx" name="fx: turn 1" time="0.000">
      <failure type="newly_failing" message="turn 1 newly fails: the agent crashed: `KeyError: &#39;rate&#39;` at `agent.py:12`">the agent crashed: `KeyError: &#39;rate&#39;` at `agent.py:12`

user: Question 1 of fx?
expected: 1
Traceback (most recent call last):
  File &#34;/app/agent.py&#34;, line 12, in reply
    rate = rates[&#34;rate&#34;]
KeyError: &#39;rate&#39;</failure>
    </testcase>
    <testcase classname="finance.fx" name="fx: turn 2" time="0.000">
      <failure type="newly_failing" message="turn 2 newly fails: not reached: an earlier turn got no reply">not reached: an earlier turn got no reply

user: Question 2 of fx?
expected: 1</failure>
    </testcase>
    <testcase classname="finance.tax" name="tax: turn 1" time="0.000"/>
    <testcase classname="finance.old-bug" name="old-bug: turn 1" time="0.000">
      <skipped type="still_failing" message="turn 1 still fails: `answer` 0.00: expected `1`, got `3`">`answer` 0.00: expected `1`, got `3`

user: Question 1 of old-bug?
agent: 3
expected: 1</skipped>
    </testcase>
    <testcase classname="finance.moody" name="moody: turn 1" time="0.000">
      <skipped type="flaky" message="turn 1 is flaky: `answer` 0.80 → 0.67: expected `1`, got `2`">`answer` 0.80 → 0.67: expected `1`, got `2`

user: Question 1 of moody?
agent: 2
expected: 1</skipped>
    </testcase>
  </testsuite>
</testsuites>
