"""Longhaul at and just past the limits that its docs state."""
