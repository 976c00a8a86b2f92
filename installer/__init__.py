"""Installs Warmline from its source. It runs before any library is there, so it uses none."""
