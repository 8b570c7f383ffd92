"""Drafts skills from the workflows that the user keeps spelling out."""
