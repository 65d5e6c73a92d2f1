"""The camera wing: detection, pose, filters, and the tracking of what is found in pictures."""
