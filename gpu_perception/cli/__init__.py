"""The `gpu-perception` command: the stages on recorded data, without ROS."""
