"""The settings of each type of agent. The code that talks to one is in turngate/agents."""
