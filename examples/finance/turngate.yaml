name: finance
agent:
  type: python
  callable: finance_agent:reply

test_cases:
  - name: cash-flow
    turns:
      - input: What was net cash from operations in 2009?
        ground_truth: "206588"
        expected_tools: [lookup]
      - input: And in 2008?
        ground_truth: "181001"
        expected_tools:
          - {name: lookup, args: {year: 2008}}
      - input: What is the difference?
        ground_truth: "25587"
        expected_tools:
          - {name: subtract, args: {a: 206588, b: 181001}}
      - input: As a percentage?
        ground_truth: "14.1%"
        expected_tools: [divide]

  - name: two-year-revenue
    turns:
      - input: What was revenue in 2008?
        ground_truth: "740000"
      - input: And in 2009?
        ground_truth: "925000"
      - input: What is the total?
        ground_truth: "1665000"
        expected_tools: [add]

  - name: empty-period
    turns:
      - input: Write up our revenue for 2031.
        action:
          tool: draft_document
          args: {year: 2009}
          expects_clarification: true
          asked_first_required: true
          clarification_reply: Sorry, I meant 2009.

  - name: headcount
    input: What was the headcount in 2009?
    ground_truth: "3610"
    forbidden_tools: [draft_document]

  - name: greeting
    input: Hello
    asks: false
