"""Evolving skills: test cases, a search for edits, and a gate that only a gain passes."""
