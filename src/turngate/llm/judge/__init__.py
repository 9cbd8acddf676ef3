"""Evidence from outside the process: the LLM judge, the LLM user and code graders."""
