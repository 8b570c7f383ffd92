"""Enforcing rules: drafting checks, trying them on the user's history, and keeping them on."""
