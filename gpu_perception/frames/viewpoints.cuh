// Where the points of a merged cloud were seen from: see viewpoints.py.
#include "gpu/common.cuh"

struct Viewpoints {
  int count;  // 0: the cloud is not merged, and its one sensor is at the origin
  int ends[32];
  float offsets[96];  // x, y and z of each
};

DEVICE float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
DEVICE float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }

DEVICE int sensor_count(const Viewpoints& viewpoints) { return max(viewpoints.count, 1); }

DEVICE int sensor_of(const Viewpoints& viewpoints, int point) {
  int sensor = 0;
  while (sensor + 1 < viewpoints.count && point >= viewpoints.ends[sensor]) ++sensor;
  return sensor;
}

DEVICE float3 offset_of(const Viewpoints& viewpoints, int sensor) {
  const float* offset = viewpoints.offsets + 3 * sensor;
  return viewpoints.count ? float3{offset[0], offset[1], offset[2]} : float3{0, 0, 0};
}
