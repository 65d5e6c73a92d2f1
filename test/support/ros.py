"""Starts the installed nodes and launch files as processes, and talks to them as a user's node would."""

import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rclpy
from ament_index_python.packages import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TransformStamped
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from scipy.spatial.transform import Rotation
from sensor_msgs import msg
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from gpu_perception import Cloud, Image
from gpu_perception.pipelines.wiring import LidarPipeline
from gpu_perception.ros.launching.node_settings import LaunchSettings
from gpu_perception.ros.launching.transport import transport_environment

PATIENCE = 120  # seconds; an engine may have to be built
_numbers = itertools.count(1)

# What the launch verb does, which the stand-in ROS 2 lacks.
_LAUNCH = """
import sys
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource as Source
service, arguments = LaunchService(noninteractive=True), [word.split(":=", 1) for word in sys.argv[2:]]
include = IncludeLaunchDescription(Source(sys.argv[1]), launch_arguments=arguments)
service.include_launch_description(LaunchDescription([include]))
sys.exit(service.run())
"""


def share():
    return Path(get_package_prefix("gpu_perception")) / "share/gpu_perception"


class Process:
    def __init__(self, command, environment=None):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115 - lives as long as the object
        self.popen = subprocess.Popen(
            list(map(str, command)),
            stdout=self._log,
            stderr=subprocess.STDOUT,
            env=os.environ | {"PYTHONUNBUFFERED": "1"} | (environment or {}),
            start_new_session=True,
        )

    @property
    def output(self):
        return Path(self._log.name).read_text(errors="replace")

    def wait(self):
        return self.popen.wait(PATIENCE)

    def stop(self, how=signal.SIGINT):
        self.popen.send_signal(how)
        try:
            return self.popen.wait(30)
        except subprocess.TimeoutExpired:
            os.killpg(self.popen.pid, signal.SIGKILL)
            raise


class Robot:
    """A namespace of its own, the processes in it, and a node that probes them."""

    def __init__(self, echo_output=True):
        self._echo_output = echo_output
        self.namespace = f"/test_{os.getpid()}_{next(_numbers)}"
        self._context = rclpy.Context()
        self._context.init(args=[])
        self.node = rclpy.create_node("probe", namespace=self.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._processes, self._publishers = [], {}
        self._diagnostics = self.listen("/diagnostics", DiagnosticArray, 100, wait=False)

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        for process in self._processes:
            process.stop()
            if self._echo_output or error:
                print(process.output)
        self.node.destroy_node()
        self._context.try_shutdown()

    def start(self, command, environment=None):
        self._processes.append(Process(command, environment))
        return self._processes[-1]

    def run(self, name, *arguments, environment=None, namespace=None, nodes=(), **parameters):
        """`nodes` are the container's own arguments."""
        executable = Path(get_package_prefix("gpu_perception")) / "lib/gpu_perception" / name
        flags = [word for key, value in parameters.items() for word in ("-p", f"{key}:={value}")]
        remapping = "-r", f"__ns:={namespace or self.namespace}"
        return self.start([executable, *nodes, "--ros-args", *remapping, *flags, *arguments], environment)

    def launch(self, name, environment=None, first="", **arguments):
        """`first` is Python code for the launching process."""
        words = [f"{key}:={value}" for key, value in ({"namespace": self.namespace} | arguments).items()]
        return self.start(
            [sys.executable, "-c", first + _LAUNCH, share() / f"launch/{name}.launch.py", *words], environment
        )

    def lidar(self, one_node, points="points", **arguments):
        """lidar.launch.py; or else lidar_pipeline, with the same settings and topics."""
        if not one_node:
            return self.launch("lidar", points=points, **arguments)
        node = LidarPipeline.NODE
        values = LaunchSettings({name: str(value) for name, value in arguments.items()}).of(node)
        values["model"] = str(arguments.get("lidar_model", ""))
        topics = {"points": points} | {f"~/{name}": f"lidar/{name}" for name in LidarPipeline.OUTPUTS}
        rules = [word for old, new in topics.items() for word in ("-r", f"{old}:={new}")]
        own = node, "--parameters", json.dumps({node: values})
        return self.run("container", *rules, nodes=own, environment=transport_environment())

    def until(self, condition, patience=PATIENCE):
        """Spin until `condition` gives something true, and return that."""
        checked = time.monotonic()
        end = checked + patience
        while not (result := condition()):
            assert time.monotonic() < end, "waited in vain"
            if time.monotonic() > checked + 1:
                checked = time.monotonic()
                assert not any("Traceback" in process.output for process in self._processes)
            self.spin_once(0.02)
        return result

    def spin_once(self, timeout):
        self._executor.spin_once(timeout_sec=timeout)

    def spin(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def listen(self, topic, kind, qos=50, wait=True, raw=False):
        """A list that fills with the topic's messages."""
        messages = []
        subscription = self.node.create_subscription(
            kind, topic, lambda message: messages.append(message), qos, raw=raw
        )
        if wait:
            self.until(lambda: self.node.count_publishers(subscription.topic_name))
        return messages

    def publisher(self, topic, kind, qos=10, readers=1):
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(lambda: publisher.get_subscription_count() >= readers)
        return publisher

    def exchange(self, publisher, message, *inboxes):
        """Publish `message` under a new stamp, and return each inbox's answer to it.

        It is sent again while answers are missing, since discovery ends at different times on each side.
        """

        def answers():
            return [
                next((one for one in reversed(inbox) if stamp_of(one) == message.header.stamp), None)
                for inbox in inboxes
            ]

        for attempt in range(1, 10):
            message.header.stamp.sec, message.header.stamp.nanosec = next(_numbers), 7
            publisher.publish(message)
            again = time.monotonic() + attempt
            self.until(lambda: all(answers()) or time.monotonic() > again)  # noqa: B023
            if all(answers()):
                return answers()[0] if len(inboxes) == 1 else answers()
        raise AssertionError("no answer")

    def call(self, service, kind, **fields):
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready)
        self.spin(0.3)  # the server may not have found this client yet
        answer = client.call_async(kind.Request(**fields))
        self.until(answer.done)
        self.node.destroy_client(client)
        return answer.result()

    def set(self, node, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(f"{node}/set_parameters", SetParameters, parameters=parameters).results[0]

    def get(self, node, name):
        return self.call(f"{node}/get_parameters", GetParameters, names=[name]).values[0]

    def state(self, node):
        return self.call(f"{node}/get_state", GetState).current_state.label

    def change_state(self, node, transition):
        request = ChangeState.Request()
        request.transition.id = {"configure": 1, "cleanup": 2, "activate": 3, "deactivate": 4}[transition]
        return self.call(f"{node}/change_state", ChangeState, transition=request.transition).success

    def status(self, node, accept=lambda status: True):
        """The first fresh diagnostic status of `node` that is accepted, as a dictionary."""
        self._diagnostics.clear()

        def accepted():
            for status in (status for report in self._diagnostics for status in report.status):
                values = {entry.key: entry.value for entry in status.values}
                values |= {"level": ord(status.level), "message": status.message}
                if status.name == f"{self.namespace}/{node}" and accept(values):
                    return values
            return None

        return self.until(accepted)


def stamp_of(message):
    return (message.markers[0] if hasattr(message, "markers") else message).header.stamp


def cloud_message(cloud, frame_id="lidar"):
    cloud = cloud if isinstance(cloud, Cloud) else Cloud.from_array(cloud)
    message = msg.PointCloud2(
        header=Header(frame_id=frame_id),
        height=cloud.height,
        width=cloud.width,
        fields=[
            msg.PointField(name=f.name, offset=f.offset, datatype=f.datatype, count=f.length)
            for f in cloud.fields
        ],
        is_bigendian=cloud.big_endian,
        point_step=cloud.point_step,
        row_step=cloud.row_step,
        is_dense=True,
    )
    message.data.frombytes(cloud.data.tobytes().ljust(cloud.height * cloud.row_step, b"\7"))
    return message


def image_message(image, frame_id="camera"):
    image = image if isinstance(image, Image) else Image.from_array(image)
    message = msg.Image(
        header=Header(frame_id=frame_id),
        height=image.height,
        width=image.width,
        encoding=image.encoding,
        is_bigendian=int(image.big_endian),
        step=image.step,
    )
    message.data.frombytes(image.data.tobytes().ljust(image.rows * image.step, b"\7"))
    return message


def tf_message(parent, child, matrix, stamp=None):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, stamp or message.header.stamp
    shift, turn = message.transform.translation, message.transform.rotation
    shift.x, shift.y, shift.z = matrix[:3, 3].tolist()
    turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist()
    return TFMessage(transforms=[message])


def pixels(message):
    """Of an 8-bit image with tight rows."""
    return (
        np.asarray(message.data)
        .reshape(message.height, message.width, -1)
        .squeeze(axis=2 if message.step == message.width else ())
    )
