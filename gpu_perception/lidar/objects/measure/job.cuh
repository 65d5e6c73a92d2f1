// The data that the steps of measuring share. types.py explains them.
#include "frames/viewpoints.cuh"

constexpr int NONE = -1, PIXELS = ROWS * COLUMNS;

struct Subject {
  int id;
  float length;
  float lag;
  int is_suspect;
  float velocity[2];
  float acceleration[2];
  float axis[2];
};

struct Measurement {
  float evidence;
  float lag;
  float unmoved;
  float misfit_at_rest;
  float misfit;
  float contradiction;
  float shift[2];
  float outline[4];
  float intruders[4];
};

struct FreeSpace {
  float* ranges;  // an image for each sensor, and behind these each one's offset from the keyframe's origin
  int sensors;
};

struct Keyframe {
  int* ids;
  FreeSpace free;
  float* samples;  // x, y and z, each for all objects
  int count;
  float lag;
  float3 travel;  // of the sensor, from there to here
};

struct Job {
  const float* xyz;
  const int* cluster_of;
  int point_count;
  Viewpoints viewpoints;
  float rotation[9];  // to the fixed frame
  u32 seed;
  Keyframe now;
  Keyframe earlier[7];  // the newest first
  int earlier_count;

  const Subject* given;  // on the host, as are the measurements
  Subject* subjects;
  int* nearest;    // the ordered() range in each pixel of each sensor
  bool* used;      // whether each row of each sensor has a return
  u64* winners;    // for each place of a sample, the highest pack_key(lot, point + 1)
  Measurement* measurements;
};
static_assert(sizeof(Job::earlier) == KEYFRAMES * sizeof(Keyframe));

struct Counters {
  int unused;  // every Program has some
};

DEVICE float3* offsets_of(const FreeSpace& free) { return reinterpret_cast<float3*>(free.ranges + free.sensors * PIXELS); }
DEVICE float squared_length(float3 p) { return (p.x * p.x + p.y * p.y) + p.z * p.z; }
DEVICE bool exists(float3 p) { return isfinite(p.x); }

// Along the fixed frame's axes. It does not exist if it is invalid.
DEVICE float3 read_point(const Job& job, int point) {
  float p[3];
  for (int axis = 0; axis < 3; ++axis) {
    const float value = job.xyz[axis * job.point_count + point];
    p[axis] = isnan(value) ? value : clamp(value, -FARTHEST, FARTHEST);
  }
  const auto row = [&](const float* r) { return (r[0] * p[0] + r[1] * p[1]) + r[2] * p[2]; };
  return {row(job.rotation), row(job.rotation + 3), row(job.rotation + 6)};
}
