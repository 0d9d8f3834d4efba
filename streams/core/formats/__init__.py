"""HTML and Markdown as blocks to translate, and the same text again with the translations in their places."""
