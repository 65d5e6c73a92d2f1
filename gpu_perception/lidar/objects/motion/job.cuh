// The data that the steps of measuring motion share. measurement.py explains them.
#include "frames/viewpoints.cuh"
#include "tracking/track.cuh"

constexpr int NONE = -1, PIXELS = ROWS * COLUMNS, LINES = COLUMNS + ROWS;

struct Cluster {
  float box[7];
  int size;
};

struct Subject {
  float length;
  float lag;
  float guesses[4];
  bool moving;
};

struct Measurement {
  float evidence;
  float lag;
  float fresh_evidence;
  float vx;
  float vy;
  float misfit;
  float misfit_at_rest;
  float contradiction;
};

struct Transform {
  double rotation[9];
  double translation[3];
  double yaw;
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
  double time;
  double slowest;
  bool remember_size;
  Transform to_fixed;
  int count;
  Track* tracks;
  const Sighting* sightings;  // on the host, as the next two
  const Cluster* clusters;
  float* table;

  const float* xyz;
  const int* cluster_of;
  int point_count;
  Viewpoints viewpoints;
  float rotation[9];  // to_fixed's, since most GPUs are slow in double
  bool lacks_ground;
  u32 seed;
  Keyframe now;
  Keyframe earlier[7];  // the newest first
  int earlier_count;

  Subject* subjects;
  int* nearest;    // the ordered() range in each pixel of each sensor
  bool* used;      // whether each column, and then each row, of each sensor has a return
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

// From the fixed frame's axes to the clusters'.
DEVICE void turn_back(const Job& job, double x, double y, double z, float* result) {
  const double* rotation = job.to_fixed.rotation;
  for (int axis = 0; axis < 3; ++axis) result[axis] = x * rotation[axis] + y * rotation[3 + axis] + z * rotation[6 + axis];
}
