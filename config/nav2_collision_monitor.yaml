# For Nav2: merge this into its parameter file, which has the frames and the polygons. docs/recipes/nav2.md gives the reasons.
collision_monitor:
  ros__parameters:
    source_timeout: 0.5
    observation_sources: [obstacles]
    obstacles:
      type: pointcloud
      topic: /obstacle_mapper/points
      # These are z in base_frame_id. The mapper has cropped by the height above the ground.
      min_height: -100.0
      max_height: 100.0
