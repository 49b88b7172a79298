"""Python test suite. The packages mirror the source layout."""
