"""Finding lessons without a model."""
