# For Nav2: merge this into its parameter file. Keep any further plugins that you have.
# docs/recipes/nav2.md gives the reasons.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [obstacle_layer, inflation_layer]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        # These are z in the costmap's frame. The mapper has cropped by the height above the ground.
        min_obstacle_height: -100.0
        max_obstacle_height: 100.0
        observation_sources: scan ground
        scan:
          topic: /obstacle_mapper/scan
          data_type: LaserScan
          marking: true
          clearing: true
          inf_is_valid: true
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          obstacle_max_range: 2.8  # below raytrace_max_range, or movers leave trails
          raytrace_max_range: 3.0  # at most the mapper's clear_range
          expected_update_rate: 0.5  # seconds
        ground:
          topic: /obstacle_mapper/ground
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          raytrace_max_range: 3.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer

global_costmap:
  global_costmap:
    ros__parameters:
      plugins: [static_layer, obstacle_layer, inflation_layer]
      static_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_subscribe_transient_local: true
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        # These are z in the costmap's frame. The mapper has cropped by the height above the ground.
        min_obstacle_height: -100.0
        max_obstacle_height: 100.0
        observation_sources: scan ground
        scan:
          topic: /obstacle_mapper/scan
          data_type: LaserScan
          marking: true
          clearing: true
          inf_is_valid: true
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          obstacle_max_range: 2.8  # below raytrace_max_range, or movers leave trails
          raytrace_max_range: 3.0  # at most the mapper's clear_range
          expected_update_rate: 0.5  # seconds
        ground:
          topic: /obstacle_mapper/ground
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          raytrace_max_range: 3.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
