"""What drives daemons, editors and the peer, for the benchmarks and the tests."""
