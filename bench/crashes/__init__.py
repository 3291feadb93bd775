"""The crash campaign, and Longhaul under hardships and past its limits."""
