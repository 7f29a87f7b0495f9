"""Reads a question: what kind it is, its filters, and the terms to look for."""
