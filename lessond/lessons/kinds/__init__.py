"""The proposals about rules: what each shows, and what approving, rejecting or undoing it does."""
