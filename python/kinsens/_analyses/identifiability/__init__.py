"""What data determine of the parameters."""
