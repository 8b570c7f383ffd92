"""Skills: reading SKILL.md files, scoring them and repairing them."""
