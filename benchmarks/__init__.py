"""weald beside its peers. Run a module from the top of the checkout: `python -m benchmarks.speed --help`."""
