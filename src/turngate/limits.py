"""Sets limits well above real use. docs/suite.md and docs/agents.md list them for users."""

MIB = 1024 * 1024

SUITE_FILE_BYTES = 64 * MIB
RESULTS_FILE_BYTES = 1024 * MIB
ATTACHMENT_BYTES = 32 * MIB
NESTING_DEPTH = 64
# This counts the keys and values of one suite file, or the cells of one CSV file.
SUITE_FILE_VALUES = 5_000_000
# YAML aliases may add this many values, or this many for each one written, whichever is more.
ALIAS_NODES = 1_000_000
ALIAS_RATIO = 10
INCLUDE_DEPTH = 32
# No more than these are listed for one suite.
SUITE_PROBLEMS = 200
SUITE_NOTICES = 20

# This limits a reply's text, and separately its tool calls' arguments and results together.
REPLY_CHARACTERS = 4 * MIB
# This limits one message from a worker, a command or a server, before it is parsed.
WIRE_MESSAGE_BYTES = 64 * MIB
# The first limits one unpacked export of spans, and the next two the spans of one reply.
TRACE_EXPORT_BYTES = 20 * MIB
TRACE_BYTES = 64 * MIB
TRACE_SPANS = 20_000
TOOL_CALLS_PER_TURN = 1_000
REGEX_SECONDS = 1.0
