// Settings files.
