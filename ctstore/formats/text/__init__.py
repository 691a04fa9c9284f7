"""Readers of text: lines, their delimiter and header, CSV and JSON."""
