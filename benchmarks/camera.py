"""The camera stages, their floors and their peers."""

import tempfile

import cv2
import numpy as np
from lidar import bare_engine, bare_upload, time_stage
from measure import DETECTOR_MODEL, POSE_MODEL, device_time, photos, wall_time
from peers import export_detector, npp_sobel, ultralytics_model

from gpu_perception import BrightnessFilter, ObjectDetector, PoseDetector, SobelFilter

_AS_OURS = {"quantize": 16, "conf": 0.25, "iou": 0.45, "rect": False, "verbose": False}


def _beside(detect, find_boxes):
    theirs, ours = (np.sort(boxes, axis=0) for boxes in (find_boxes(photos()[0]), detect(photos()[0]).boxes))
    check = f"boxes: {len(theirs)}; ours {len(ours)}"
    if len(theirs) == len(ours):
        check += f", within {np.abs(theirs - ours).max():.1f} px"
    return wall_time(find_boxes, photos(), 60) | {"check": check}


def objects(results):
    time_stage(results, "YOLOX-nano", ObjectDetector(DETECTOR_MODEL, device="cuda"), photos())
    with results.unless_missing("Ultralytics' detector") as record, tempfile.TemporaryDirectory() as folder:
        yolo = ultralytics_model("yolo11n.yaml")
        detect = ObjectDetector(export_detector(yolo, f"{folder}/yolo11n.onnx"), device="cuda")
        time_stage(results, "YOLO11n", detect, photos())
        record(_beside(detect, lambda image: yolo.predict(image, **_AS_OURS)[0].boxes.xyxy.cpu().numpy()))


def pose(results):
    detect = PoseDetector(POSE_MODEL, device="cuda")
    engine = detect._backend._program._steps[1]
    run_engine = bare_engine(engine)
    floors = {"upload 1080p colour": bare_upload(photos()), "the bare pose engine": run_engine}
    time_stage(results, "pose", detect, photos(), floors)

    def on_host(result):
        result.keypoints.data.cpu()
        return result.boxes.xyxy.cpu().numpy()

    with results.unless_missing("Ultralytics on PyTorch") as record:
        import torch

        yolo = ultralytics_model()
        record(_beside(detect, lambda image: on_host(yolo.predict(image, **_AS_OURS)[0])))

        tensor, output = torch.from_dlpack(engine.input), torch.from_dlpack(engine.outputs[0])

        def around_our_engine(image):
            tensor.copy_(yolo.predictor.preprocess([image]))
            run_engine()
            return on_host(yolo.predictor.postprocess(output, tensor, [image])[0])

        results["Ultralytics around our engine"] = _beside(detect, around_our_engine)


def filters(results):
    import cupy
    from cupyx import empty_pinned
    from cupyx.scipy import ndimage

    sobel, greys = SobelFilter(device="cuda"), [cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY) for photo in photos()]
    resident, pinned = cupy.asarray(greys[0]), empty_pinned(greys[0].shape, np.uint8)
    floors = {"1080p grey up and down": lambda grey: (resident.set(grey), resident.get(out=pinned))}
    time_stage(results, "Sobel 1080p", sobel, greys, floors)
    time_stage(results, "brightness 1080p", BrightnessFilter(device="cuda"), photos())

    large = [cupy.asarray(cv2.resize(grey, (7680, 4320))) for grey in greys]
    expected, copy = sobel(large[0]), cupy.empty_like(large[0])
    module = sobel._backend._module
    module.run = module.launch  # leaves out the wait, which device time must not include
    results["Sobel 8K, device time"] = device_time(sobel, large)
    results["floor: copy 8K, device time"] = device_time(
        lambda grey: copy.data.copy_from_device_async(grey.data, grey.size), large
    )

    def timed(edges, to_ours=lambda result: result):
        same = bool((to_ours(edges(large[0])) == expected)[1:-1, 1:-1].all())
        return device_time(edges, large, 20) | {"check": "equal to ours" if same else "not equal to ours"}

    def with_ndimage(grey):
        gx, gy = (ndimage.sobel(grey, axis, output=np.int16) for axis in (1, 0))
        return cupy.minimum((cupy.abs(gx) + cupy.abs(gy)) >> 1, 255).astype(np.uint8)

    results["cupyx.scipy.ndimage 8K, device time"] = timed(with_ndimage)
    with results.unless_missing("NPP 8K, device time") as record:
        record(timed(npp_sobel(7680, 4320), lambda magnitude: cupy.minimum(magnitude >> 1, 255)))
