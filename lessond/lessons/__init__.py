"""Find lessons in what a person typed, group their repeats, and propose them as rules."""
