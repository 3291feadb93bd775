"""Writes the linker script that puts a release build's most used code together."""
