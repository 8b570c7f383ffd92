"""Repairs a skill in memory, and proposes the repairs that raised its scores."""
