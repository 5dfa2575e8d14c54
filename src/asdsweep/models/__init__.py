"""Model families: plain torch, with no trainer in sight."""
