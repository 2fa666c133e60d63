"""The output formats that all reports share: numbers, terminal tables, HTML and plots."""
