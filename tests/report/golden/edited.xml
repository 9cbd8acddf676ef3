<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="turngate" tests="6" failures="0" errors="0" time="0.000">
  <testsuite name="finance" tests="6" failures="0" errors="0" skipped="0" time="0.000" timestamp="2026-01-01T00:00:00">
    <testcase classname="finance.summary" name="summary: turn 1" time="0.000"/>
    <testcase classname="finance.capital" name="capital: turn 1" time="0.000"/>
    <testcase classname="finance.new-name" name="new-name: turn 1" time="0.000"/>
    <testcase classname="finance.new-name" name="new-name: turn 2" time="0.000"/>
    <testcase classname="finance.shrinks" name="shrinks: turn 1" time="0.000"/>
    <testcase classname="finance.fresh" name="fresh: turn 1" time="0.000"/>
  </testsuite>
</testsuites>
