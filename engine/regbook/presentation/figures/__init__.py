"""Figures as SVG and PDF. matplotlib is loaded only when one is drawn."""
