"""Drawings, plots, the report and the page."""
