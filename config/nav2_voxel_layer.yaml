# For Nav2: merge this into its parameter file. docs/recipes/nav2.md gives the reasons.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [voxel_layer, inflation_layer]
      voxel_layer:
        plugin: nav2_costmap_2d::VoxelLayer
        origin_z: -0.1  # so that the floor lies within the grid
        z_resolution: 0.1
        z_voxels: 16  # the most that Nav2 takes
        mark_threshold: 0
        unknown_threshold: 15
        min_obstacle_height: -0.1
        max_obstacle_height: 1.5
        observation_sources: obstacles ground
        obstacles:
          topic: /obstacle_mapper/points
          data_type: PointCloud2
          sensor_frame: lidar  # yours: clearing rays start there
          marking: true
          clearing: true
          min_obstacle_height: -1.0
          max_obstacle_height: 3.0
          obstacle_max_range: 5.0
          raytrace_max_range: 6.0
          expected_update_rate: 0.5  # seconds
        ground:
          topic: /obstacle_mapper/ground
          data_type: PointCloud2
          sensor_frame: lidar  # the same
          marking: false
          clearing: true
          min_obstacle_height: -1.0
          max_obstacle_height: 3.0
          raytrace_max_range: 6.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
