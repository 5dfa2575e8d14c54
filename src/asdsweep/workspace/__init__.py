"""What `out` holds, and how any file is written."""
