"""Answers a question: parse, retrieve, score, re-rank, abstain, diversify, excerpt."""
