# The replies come from a recording, so this runs offline. For your own agent, add
# --agent module:function.
name: programs
agent:
  type: replay
  file: recording.json
evaluations:
  metrics:
    - metric: answer
    - type: code
      grader: "program_grader:follows_program"
test_cases:
  - name: revenue-growth
    turns:
      - input: "What was revenue in 2025?"
        ground_truth: "1500"
        turn_config: {program: "1500"}
      - input: "How much more is that than in 2024?"
        ground_truth: "300"
        turn_config: {program: "subtract(1500, 1200)"}
      - input: "And as a percentage?"
        ground_truth: "25%"
        turn_config: {program: "subtract(1500, 1200), divide(#0, 1200)"}
