"""Random specs, run by regbook and by brute force. docs/contributing.md says how to extend it."""
