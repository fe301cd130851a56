"""What a checked trace amounts to: its findings, worst first, and one outcome."""
