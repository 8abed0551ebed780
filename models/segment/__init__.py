"""Chapters: MHG-TS (Zhang et al.)."""
