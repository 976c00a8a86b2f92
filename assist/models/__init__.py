"""Who answers: the local models with their snapshots, endpoints, and tiers."""
