# The preset indoor: people among furniture and racks, with a lidar or a depth camera.
lidar_segmenter:
  ros__parameters:
    ground_thickness: 0.1

euclidean_clusterer:
  ros__parameters:
    tolerance: 0.18
    angular_tolerance: 2.2
    join_gap: 0.1
    max_height_above_ground: 2.0
    cut_structure: true
    extend_to_ground: true
    footprints: true
    # With track:
    drop_own_body: true
    part_movers: true

cloud_merger:
  ros__parameters:
    drop_flying_pixels: true
