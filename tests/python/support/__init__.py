"""What the tests share: a driver for the binary, other engines' readers and writers, and random input."""
