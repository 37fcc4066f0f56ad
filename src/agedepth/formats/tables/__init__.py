"""The one table reader, and how it recognises headings and cells."""
