"""Decides who may read each project."""
