"""Models, over HTTP or a one-shot command."""
