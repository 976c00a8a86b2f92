"""The commit replay: types what real commits added, and counts what Warmline would have saved."""
