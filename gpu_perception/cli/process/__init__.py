"""The commands that run stages over a recording: a job turns each frame into a result, and sinks keep it."""
