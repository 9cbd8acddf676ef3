# Needs OPENAI_API_KEY. For the other agents, add --agent openai_agents_agent:reply
# or --agent pydantic_ai_agent:reply.
name: frameworks
agent:
  type: python
  callable: "langgraph_agent:reply"
test_cases:
  - name: revenue-growth
    turns:
      - input: "Revenue was 1200 last year and is 1500 now. Use your tools: what is the increase?"
        ground_truth: "300"
        expected_tools: [{name: subtract, args: {a: 1500, b: 1200}}]
        forbidden_tools: [divide]
      - input: "And as a percentage of last year?"
        ground_truth: "25%"
        expected_tools: [{name: divide, args: {a: 300, b: 1200}}]
        forbidden_tools: [subtract]
