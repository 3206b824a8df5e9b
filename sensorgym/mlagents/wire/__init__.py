"""The wire format of ML-Agents: its protobuf messages, and observations and actions in them."""
