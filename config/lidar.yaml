# The lidar nodes' settings, with their defaults. docs/nodes/ explains each.
# Copy this file, remove the # before the values that you change and their two headings,
# and launch with params_file:=FILE.
# What stays a comment follows the preset, and the defaults of later releases.
/**:
  ros__parameters:
    device: auto
    # min_range: 0.1
    # ground_labels: [40, 44, 48, 49, 60, 72]
    # target_frame: ""
    # tf_timeout: 0.1
    # autostart: true
    # reliability: auto
    # queue_size: 1
    # input_timeout: 3.0

# lidar_segmenter:
  # ros__parameters:
    # model: ""
    # precision: fp16
    # cache_dir: ""
    # intensity_field: ""
    # intensity_scale: 0.0
    ## Unless they are set here, these come from the model's arch_cfg.yaml:
    # use_knn: true
    # knn: 5
    # search: 5
    # sigma: 1.0
    # cutoff: 1.0
    # max_slope: 0.2
    # ground_thickness: 0.18
    ## Unless it is set, the floor is estimated. It is a z in target_frame:
    # floor_height: 0.0
    # remember_floor: false

# euclidean_clusterer:
  # ros__parameters:
    # tolerance: 0.5
    # min_points: 10
    # max_points: 0
    # skip_ground: true
    # split_by_label: false
    # use_height: true
    # max_range: 0.0
    ## Unless they are set, these crop nothing:
    # min_height: -1.5
    # max_height: 2.5
    # min_height_above_ground: 0.1
    # max_height_above_ground: 2.0
    # min_size: [0.2, 0.2]
    # max_size: [20.0, 4.0]
    ## The merger and the mapper take this one too:
    # ego_box: [-1.0, -0.9, -2.0, 3.5, 0.9, 0.5]
    # angular_tolerance: 0.0
    # join_gap: 0.0
    # cut_structure: false
    # extend_to_ground: false
    # ego_radius: 0.0
    # footprints: false
    # track: false
    # tracking_frame: ""
    # coast_time: 1.5
    # max_tracks: 1000
    # part_movers: false
    # remember_size: false
    # fit_to_scene: false
    # drop_own_body: false
    # max_markers: 500
    ## The launch files set these from detector_model, or from their arguments of the same names:
    # camera_detections: [object_detector/detections]
    # camera_infos: [camera/camera_info]
    ## Only for detections whose class_id is a number:
    # camera_classes: [person, bicycle, car]
    # camera_timeout: 0.0
    # camera_rectified: true
    # whole_boxes: true
    ## The launch files set this to the segmenter's model:
    # label_model: ""
    ## And this to lidar_odometry/odometry:
    # odometry_topic: ""

# lidar_odometry:
  # ros__parameters:
    # scan_matching: true
    # odom_frame: lidar_odom
    # publish_tf: false
    ## Unless it is set, this is the merger's fixed_frame or the clusterer's tracking_frame:
    # fixed_frame: odom

# cloud_merger:
  # ros__parameters:
    # inputs: [points]
    # optional_inputs: [scan]
    # fixed_frame: ""
    # laser_timing: auto
    # sync_timeout: 0.1
    # snow_range: 0.0
    # drop_flying_pixels: false
    # drop_speckles: false
    # max_depth: 0.0
    # depth_stride: 1
    # rectified: true

# obstacle_mapper:
  # ros__parameters:
    # map_range: 12.0
    # resolution: 0.05
    # min_obstacle_height: 0.04
    # max_obstacle_height: 2.0
    # scan_rays: 720
    # clear_range: 3.0
    # min_drop: 0.1
    ## The launch files set this to cloud_merger/coverage:
    # coverage_topic: ""
