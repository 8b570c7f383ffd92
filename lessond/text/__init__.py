"""Reading and showing text: words, sentences, Markdown, dates and secrets. It knows no feature."""
