"""From what a person typed to the habits that they keep repeating."""
