# The preset road: a vehicle among cars, cyclists and people, with a lidar of 16 beams or more.
euclidean_clusterer:
  ros__parameters:
    tolerance: 0.35
    angular_tolerance: 2.2
    join_gap: 0.5
    max_height_above_ground: 3.5
    cut_structure: true
    extend_to_ground: true
    footprints: true
    # With track:
    drop_own_body: true
    part_movers: true
    remember_size: true

object_detector:
  ros__parameters:
    tiles: 1

obstacle_mapper:
  ros__parameters:
    map_range: 40.0
    resolution: 0.2
    min_obstacle_height: 0.2
    max_obstacle_height: 3.5
    scan_rays: 1440
    clear_range: 20.0
