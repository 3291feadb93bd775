"""Everyday tasks for Longhaul and pi, with a real small model behind them."""
