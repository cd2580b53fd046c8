"""The height, the time and the length of a response."""
