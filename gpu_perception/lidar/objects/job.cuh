// The data that the tracker's steps share. track.py and measure/types.py explain them.
#include "frames/viewpoints.cuh"
#include "tracking/pairs.cuh"

constexpr int PIXELS = ROWS * COLUMNS;

struct Track {
  Box box;
  Complex velocity;
  Complex acceleration;
  double vv;
  double va;
  double aa;
  double id;
  double born_at;
  double seen_at;
  double hits;
  double misses;
  double belief;
  double moving;
  double moved_at;
  Complex rested_at;
  double kind;
  Complex centre;
  Complex heading;
  double along;
  double across;
};

// What is settled about a track's whole box before its points are measured.
struct Body {
  Complex axis;
  double gap;  // seconds since it was seen
  bool exists;
  bool is_like_a_car;
  bool is_own_axis;
};

struct Cluster {
  float box[7];
  u32 label;
  int parted;
};

struct Result {
  int id;
  float velocity[3];
  int moving;
  float age;
  float velocity_stddev;
  float heading;
  float box[7];
  u32 label;
};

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

  double to_fixed[9];  // the same rotation
  double shift[3];
  Complex turn;
  Complex sensor;  // in the clusters' frame
  Complex origin;  // the same in the fixed frame
  Complex robot_velocity;
  double slowest;
  double time;
  double alive_since;
  bool is_in_time;  // for the tracks of the last frame
  bool remember_size;
  int old_count;
  int max_tracks;
  u32 first_id;

  // On the host.
  const Cluster* given;
  const float* given_shadows;
  Track* table;  // the last frame's, and in the end this one's
  Result* host_results;
  Subject* host_subjects;
  Measurement* measurements;

  Cluster* clusters;
  float* shadows;
  Track* old;
  int* alive;  // the rows of those that are left
  Box* boxes;
  u64* offers;
  Pair* pairs;
  Track* tracks;
  Body* bodies;
  Result* results;
  Subject* subjects;
  int* nearest;    // the ordered() range in each pixel of each sensor
  bool* used;      // whether each row of each sensor has a return
  u64* winners;    // for each place of a sample, the highest pack_key(lot, point + 1)
  Measurement* found;
};
static_assert(sizeof(Job::earlier) == KEYFRAMES * sizeof(Keyframe));

struct Counters {
  int alive;
  int born;
  int unseen;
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
