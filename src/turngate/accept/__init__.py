"""`turngate accept`: edits the files of a suite so that it expects what the agent now does."""
