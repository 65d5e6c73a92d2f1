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
    track: false
    coast_time: 1.5
    max_tracks: 1000
    depth_tolerance: 0.015
    # anchors: [4, 5, 6, 8, 10, 12, 15, 19, 23, 30, 39, 52, 72, 97, 123, 164, 209, 297]
    # input_size: [640, 640]

sobel_filter:
  ros__parameters:
    norm: l1
    threshold: 0

brightness_filter:
  ros__parameters:
    gain: 0.5
