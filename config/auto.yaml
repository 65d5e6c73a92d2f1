# The preset auto, the default: whole objects, with settings that follow the scene and the sensor.
euclidean_clusterer:
  ros__parameters:
    fit_to_scene: true
    cut_structure: true
    extend_to_ground: true
    footprints: true
    # With track:
    drop_own_body: true
    part_movers: true

cloud_merger:
  ros__parameters:
    drop_flying_pixels: true

object_detector:
  ros__parameters:
    tiles: 1
