"""Where text comes from: files, ignore rules, git, watching, and the gate for secrets."""
