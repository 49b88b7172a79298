"""The values of the ``method`` parameter, which must give equal distributions."""

METHODS = ["emulate", "circuit"]
