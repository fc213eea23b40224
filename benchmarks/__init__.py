"""Side-by-side timings of the zoo and its peers. Run `python -m benchmarks --help`."""
