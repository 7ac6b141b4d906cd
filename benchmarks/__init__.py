"""Every measured figure in docs/benchmarks.md. Run with `make bench`."""
