"""Reads review comments from forges. `addresses` finds the forge that an address belongs to."""
