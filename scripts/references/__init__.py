"""Other implementations, which tests and benchmarks compare Tritone with."""
