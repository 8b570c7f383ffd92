"""Measures the nine dimensions of a skill, and says what to fix in each."""
