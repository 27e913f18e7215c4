"""Figures and HTML, drawn from result tables alone."""
