"""The ROS 2 nodes and what the launch files share. No other package imports ROS, apart from the demo."""
