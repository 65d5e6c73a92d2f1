# The camera nodes' defaults. Copy this file, change it, and launch with params_file:=FILE.
# docs/nodes/ explains each setting.
/**:
  ros__parameters:
    device: auto
    transport: raw
    autostart: true
    reliability: auto
    queue_size: 1
    input_timeout: 3.0

object_detector:
  ros__parameters:
    model: ""
    precision: fp16
    cache_dir: ""
    confidence: 0.25
    iou: 0.45
    max_detections: 300
    layout: auto
    num_classes: 0
    num_keypoints: 0
    class_names: ""
    rotation: 0
    tiles: 0
    auto_range: false
    track: false
    coast_time: 1.5
    max_tracks: 1000
    # classes: [person, car]
    # value_range: [0.0, 4095.0]
    # input_size: [640, 640]

pose_detector:
  ros__parameters:
    model: ""
    precision: fp16
    cache_dir: ""
    confidence: 0.25
    iou: 0.45
    max_detections: 300
    layout: auto
    num_classes: 0
    num_keypoints: 0
    class_names: ""
    rotation: 0
    tiles: 0
    auto_range: false
    track: false
    coast_time: 1.5
    max_tracks: 1000
    depth_tolerance: 0.015
    rectified: true
    target_frame: ""
    tracking_frame: ""
    # anchors: [4, 5, 6, 8, 10, 12, 15, 19, 23, 30, 39, 52, 72, 97, 123, 164, 209, 297]
    # input_size: [640, 640]

sobel_filter:
  ros__parameters:
    norm: l1
    threshold: 0
    auto_range: false

brightness_filter:
  ros__parameters:
    gain: 0.5
