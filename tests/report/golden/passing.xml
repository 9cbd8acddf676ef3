<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="turngate" tests="4" failures="0" errors="0" time="0.000">
  <testsuite name="finance" tests="4" failures="0" errors="0" skipped="0" time="0.000" timestamp="2026-01-01T00:00:00">
    <testcase classname="finance.cash-flow" name="cash-flow: turn 1" time="0.000"/>
    <testcase classname="finance.cash-flow" name="cash-flow: turn 2" time="0.000"/>
    <testcase classname="finance.cash-flow" name="cash-flow: turn 3" time="0.000"/>
    <testcase classname="finance.cash-flow" name="cash-flow: turn 4" time="0.000"/>
  </testsuite>
</testsuites>
