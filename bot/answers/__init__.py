"""Turns a question into an answer: parse, retrieve, score, abstain, group, excerpt."""
