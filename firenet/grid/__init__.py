"""Geometry in, tables out. Nothing here needs torch."""
