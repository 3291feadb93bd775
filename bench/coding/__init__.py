"""A generated coding session, and the script that plays it through an agent."""
