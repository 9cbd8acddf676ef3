"""Limits, set well above real use. docs/limits.md lists them for users."""

MIB = 1024 * 1024

SUITE_FILE_BYTES = 64 * MIB
RESULTS_FILE_BYTES = 1024 * MIB
ATTACHMENT_BYTES = 32 * MIB
NESTING_DEPTH = 64
ALIAS_NODES = 1_000_000

# One reply's text; also its tool calls' arguments and results taken together.
REPLY_CHARACTERS = 4 * MIB
# One message from a worker, a command or a server, before it is parsed.
WIRE_MESSAGE_BYTES = 64 * MIB
TOOL_CALLS_PER_TURN = 1_000
REGEX_SECONDS = 1.0
