# The checks of the MCP conformance suite that are expected to fail. One that starts to pass fails the run.
server:
  # Needs the fixture tool test_missing_capability. No tool of the room needs a capability of the client.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  # Needs the same fixture tool.
  - server-stateless:sep-2575-missing-capability-http-400
  # Needs the fixture tool test_streaming_elicitation. The room replies in plain JSON, never with a stream.
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream
  # Needs the fixture tool test_logging_tool. The room sends no log notifications.
  - server-stateless:sep-2575-server-no-log-without-loglevel
