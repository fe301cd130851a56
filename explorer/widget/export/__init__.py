"""What leaves the widget as a file: the page that works offline, and pictures."""
