name: support
agent:
  type: python
  callable: turngate_agent:reply

test_cases:
  - name: order-status
    turns:
      - input: Where is my order?
        asks: true # It must ask which one.
      - input: It's A17.
        ground_truth: shipped # The reply must give this as its answer.
        expected_tools:
          - {name: find_order, args: {order_id: A17}}
      - input: What did it cost?
        ground_truth: "42.50" # A number must be the reply's final answer.
        expected_tools: [find_order]

  - name: too-late-to-cancel
    input: Cancel order A17.
    ground_truth: too late
    forbidden_tools: [cancel_order]
