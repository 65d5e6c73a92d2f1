"""The usual ways to do the same work."""

import ctypes
import ctypes.util

import numpy as np
from measure import POSE_MODEL


def usual_rangenet(folder, engine, run_engine):
    """Projects with NumPy and votes with PyTorch on the GPU, around our engine."""
    import torch
    from torch.nn.functional import unfold

    height, width = engine.input_shape[2:]
    up, down, knn = np.float32(np.radians(folder.up)), np.float32(np.radians(folder.down)), folder.knn
    means, stds = (np.array(row, np.float32)[:, None] for row in (folder.means, folder.stds))
    weights, labels = torch.tensor(knn.weights).cuda()[:, None], torch.tensor(folder.class_labels).cuda()
    scores = torch.from_dlpack(engine.outputs[0])

    def windows(image, pixels):
        return unfold(image.view(1, 1, height, width).float(), knn.search, padding=knn.search // 2)[0][
            :, pixels
        ]

    def segment(scan):
        ranges = np.linalg.norm(scan[:, :3], axis=1)
        columns = (
            (width * (1 - np.arctan2(scan[:, 1], scan[:, 0]) / np.pi) / 2).astype(int).clip(0, width - 1)
        )
        rows = (
            (height * (1 - (np.arcsin(scan[:, 2] / ranges) - down) / (up - down)))
            .astype(int)
            .clip(0, height - 1)
        )
        pixels, far_first = rows * width + columns, np.argsort(-ranges)
        image = np.zeros((5, height * width), np.float32)
        range_image = np.full(height * width, np.inf, np.float32)
        image[:, pixels[far_first]] = (np.vstack([ranges, scan.T])[:, far_first] - means) / stds
        range_image[pixels[far_first]] = ranges[far_first]
        engine.input.set(image.reshape(engine.input_shape))
        run_engine()

        pixels, ranges, range_image = (
            torch.from_numpy(array).cuda() for array in (pixels, ranges, range_image)
        )
        distances = (windows(range_image, pixels) - ranges).abs()
        distances[knn.search**2 // 2] = 0
        nearest, places = (distances * weights).topk(knn.knn, dim=0, largest=False, sorted=False)
        classes = scores[0].argmax(dim=0)
        ballots = windows(classes, pixels).gather(0, places).long() * (nearest <= knn.reach)
        votes = torch.zeros(len(labels), len(ranges), device="cuda").scatter_add_(
            0, ballots, torch.ones_like(nearest)
        )[1:]
        return (
            labels[torch.where(votes.any(dim=0), votes.argmax(dim=0) + 1, classes.view(-1)[pixels])]
            .cpu()
            .numpy()
        )

    return segment


def ultralytics_model(name="yolo11n-pose.yaml"):
    """In PyTorch, with the weights of the pose model's ONNX file. Those also make a detector of people."""
    import onnx
    import torch
    from ultralytics import YOLO

    yolo = YOLO(name)
    yolo.model = type(yolo.model)(name, nc=1, verbose=False).eval().fuse(verbose=False)
    weights = {
        tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in onnx.load(POSE_MODEL).graph.initializer
    }
    yolo.model.load_state_dict({name: torch.tensor(weights[name]) for name in yolo.model.state_dict()})
    return yolo


def export_detector(yolo, path):
    import torch

    class Boxes(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = yolo.model

        def forward(self, pictures):
            return self.model(pictures)[0]

    torch.onnx.export(Boxes().eval(), torch.zeros(1, 3, 640, 640), path, opset_version=17, dynamo=False)
    return path


def npp_sobel(width, height):
    """Queues NPP's one-pass Sobel with an L1 magnitude, and returns its int16 output."""
    import cupy

    class Pair(ctypes.Structure):
        _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))

    class StreamContext(ctypes.Structure):
        _fields_ = (
            ("stream", ctypes.c_void_p),
            ("device", ctypes.c_int * 4),
            ("shared", ctypes.c_size_t),
            ("rest", ctypes.c_int * 4),
        )

    function = ctypes.CDLL(
        ctypes.util.find_library("nppif") or "libnppif.so"
    ).nppiGradientVectorSobelBorder_8u16s_C1R_Ctx
    gpu, magnitude = cupy.cuda.runtime.getDeviceProperties(0), cupy.empty((height, width), np.int16)
    limits = 0, gpu["multiProcessorCount"], gpu["maxThreadsPerMultiProcessor"], gpu["maxThreadsPerBlock"]
    context = StreamContext(None, limits, gpu["sharedMemPerBlock"], (gpu["major"], gpu["minor"], 0, 0))
    size, mask_3_by_3, norm_l1, replicate = Pair(width, height), 200, 1, 2

    def enqueue(grey):
        source, target = ctypes.c_void_p(grey.data.ptr), ctypes.c_void_p(magnitude.data.ptr)
        outputs = None, 0, None, 0, target, 2 * width, None, 0
        if status := function(
            source, width, size, Pair(0, 0), *outputs, size, mask_3_by_3, norm_l1, replicate, context
        ):
            raise OSError(f"NPP returned {status}")
        return magnitude

    return enqueue
