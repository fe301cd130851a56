"""Cuts a program down to its fault, and writes it with a script that shows the fault."""
