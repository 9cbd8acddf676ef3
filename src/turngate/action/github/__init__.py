"""The event, the comment, the summary, annotations and outputs."""
