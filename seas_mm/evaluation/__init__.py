"""Scoring as functions of plain arrays. Only ``metric`` knows MMEngine."""
