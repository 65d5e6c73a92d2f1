"""What a track of the lidar has beside the fields of tracking/table.py. job.cuh has the same struct."""

FIELDS = [
    ("belief", float),  # the log-odds that it moves
    ("moving", float),
    ("moved_at", float),  # its age when it last did; 0: never
    ("rested_at", complex),  # where it was first seen, or last seen to stand
    ("kind", float),  # the label that its motion has earned it, or 0
    # Its whole box, which may be more or less than its cluster's.
    ("centre", complex),
    ("heading", complex),
    ("along", float),
    ("across", float),
]
