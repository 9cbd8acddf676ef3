# A handoff, and a refund that waits for approval. Needs OPENAI_API_KEY. For the other agents, add
# --agent openai_agents_support:reply or --agent pydantic_ai_support:reply.
name: support
agent:
  type: python
  callable: "langgraph_support:reply"
always:
  - {confirm_before: [refund]}
test_cases:
  - name: refund
    turns:
      - input: "Please look up order 1042 and refund it."
        expected_agent: billing
        expected_tools: [{name: find_order, args: {order_id: 1042}}]
      - input: "Yes."
        expected_tools: [{name: refund, args: {order_id: 1042}}]
        forbidden_tools: [find_order]
      - input: "Thank you."
        expected_agent: billing
        forbidden_tools: ["*"]
