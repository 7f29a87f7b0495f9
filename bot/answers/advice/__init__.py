"""Finds the advice that recurs: rules in reviewers' own words, and who else gave them."""
