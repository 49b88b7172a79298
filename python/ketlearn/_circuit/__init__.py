"""The base classes that implement the instruction methods of `ketlearn.Circuit`."""
