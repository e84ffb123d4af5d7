"""Results for people: tables, Markdown, CSV and charts."""
