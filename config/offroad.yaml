# The preset offroad: slopes, grass and bushes. Things under 0.3 m high count as ground.
lidar_segmenter:
  ros__parameters:
    max_slope: 0.35
    ground_thickness: 0.3

euclidean_clusterer:
  ros__parameters:
    tolerance: 0.4
    angular_tolerance: 2.2
    join_gap: 0.3
    max_height_above_ground: 3.0
    cut_structure: true
    extend_to_ground: true
    footprints: true
    # With track:
    drop_own_body: true
    part_movers: true
    remember_size: true

obstacle_mapper:
  ros__parameters:
    map_range: 20.0
    resolution: 0.1
    min_obstacle_height: 0.25
    max_obstacle_height: 3.0
    clear_range: 8.0
