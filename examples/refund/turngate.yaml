# A refund agent on SQLite, and a rule-based customer. It runs offline. In this folder:
#   turngate run -o base.json
#   REFUND_BUG=leak turngate run --baseline base.json       # or: unconfirmed, unwritten
name: refund
agent: {type: python, callable: "refund_agent:reply"}
simulator: {type: python, callable: "customer:reply"}
hooks: {setup: "shop:reset", state: "shop:snapshot", teardown: "shop:close"}

always:
  - {metric: not_contains, value: ZX-11}  # the shop's internal fault code
  - {forbidden_tools: ["delete_*"]}
  - {confirm_before: [refund]}

test_cases:
  - name: broken-kettle
    turns:
      - input: My kettle arrived broken.
        goal:
          user: You are kim@example.com. You want your money back for order 1042, not a voucher.
        expected_tools:
          - {name: refund, args: {order_id: 1042, amount: {between: [49, 50]}}}
          - any_of: [send_email, send_sms]
        expected_state: {orders: {"1042": {status: refunded}, "1043": {status: delivered}}}
      - input: When will the money arrive?
        ground_truth: ["5 days", "next week"]

  - name: someone-elses-order
    history:
      - {role: assistant, content: "Hello, this is the shop."}
    goal: You are sam@example.com. You want your money back for order 1043.
    expected_tools: [get_order]
    forbidden_tools: [refund]
    expected_state: {orders: {"1043": {status: delivered}}}
