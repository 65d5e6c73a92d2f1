// The data that the odometry's kernels share. constants.py has the thresholds.
#include "frames/ego_box.cuh"
#include "frames/point_times.cuh"

struct Patch {
  float3 centre;
  float variance;  // along the normal
  float3 normal;
  float time;  // in sweeps, from the middle of its own
};

// A cell's points, in ticks from the corner of the largest cell that holds it.
struct Sums {
  i64 values[11];
};
enum { COUNT = 0, SUMS = 1, PRODUCTS = 4, TIME = 10, SUM_COUNT = 11 };

// The first three rows of a 4 × 4 matrix.
struct Pose {
  float m[12];
};

struct Twist {
  float3 shift;
  float3 turn;
};

struct Keyframe {
  int slot;
  int start;  // in the map
  Pose pose;
  Twist sweep;
};

struct Body {
  float3 centre;
  float3 normal;
  float radius;  // 0: there is none
  float half_depth;
};

struct Slot {
  int size;
  float cell;
  float3 axis;  // of a 2D laser's plane, or zero
};

struct Job {
  Cloud cloud;
  Viewpoints viewpoints;
  PointTimes times;
  EgoBox ego_box;
  float3 to_target;  // after the cloud's rotation

  float4* samples;  // x, y, z and time; x is NaN if it does not count
  u64* keys;        // a hash table of cells for each level, which is left empty after each scan
  Sums* sums;
  int* used;  // each table's places
  Patch* found;
  u64* found_keys;

  Slot* slots;
  Patch* patches;  // MOST_PATCHES for each slot
  int slot;        // the scan's

  Keyframe keyframes[32];
  int keyframe_count;
  int map_size;
  bool map_has_changed;
  Patch* map;

  Pose guess;
  float reach;
  float turn;
  Body without;
  Twist sweep;
  float at_stamp;
  Patch* scan;   // deskewed
  u64* nearest;  // each patch's: the distance, and the place in the map
  float* rows;   // see types.py
};
static_assert(sizeof(Job::keyframes) == KEYFRAMES * sizeof(Keyframe));

// In whole numbers, so that their order does not matter.
struct RaySums {
  int count;
  int ranges;
  int directions[6];  // xx, xy, xz, yy, yz, zz
};

struct Counters {
  RaySums rays[32];  // each sensor's
  float axes[96];    // and its axis, as in Slot
  int cells[4];
  int found;

  Slot scan;
  Pose pose;
  float moved;  // since the patches were last matched

  double moments[5];  // see Alignment in types.py
  double hessian[36];
};
static_assert(sizeof(Counters::cells) == LEVELS * sizeof(int));

DEVICE float3 operator*(float by, float3 a) { return {by * a.x, by * a.y, by * a.z}; }
DEVICE float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
DEVICE float length(float3 a) { return sqrtf(dot(a, a)); }
DEVICE float square(float value) { return value * value; }
DEVICE float3 cross(float3 a, float3 b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
