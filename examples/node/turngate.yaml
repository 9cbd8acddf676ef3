name: cafe
agent:
  type: command
  command: node agent.mjs
test_cases:
  - name: order
    turns:
      - input: "A coffee and some cake, please."
        expected_tools:
          - {name: add_to_basket, args: {item: coffee}}
          - {name: add_to_basket, args: {item: cake}}
      - input: "And a tea."
        expected_tools: [{name: add_to_basket, args: {item: tea}}]
      - input: "What is my total?"
        ground_truth: "12"
        forbidden_tools: [add_to_basket]
  - name: nothing-ordered
    input: "Hello."
    asks: true
