"""Longhaul on a machine that lets it down."""
