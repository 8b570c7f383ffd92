"""Evolves skills: writes test cases, searches for edits, and tests them on unseen cases."""
