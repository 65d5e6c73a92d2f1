// The data that the ground's steps share. constants.py explains the thresholds.
#include "lidar/segmentation/ground/grid.cuh"
#include "lidar/segmentation/results.cuh"

constexpr int INVALID = -1, EDGE_ON = -2;

struct Point {
  float z;            // along axes whose z is up; from measure_heights on, above the ground
  float range;        // from the z axis
  short column_ring;  // INVALID if the point is
  short sector;
  int direction;  // in Job::highest; negative if the point cannot be hidden, such as one that was seen EDGE_ON
};

// Its heights are ordered() floats, for the atomics.
struct Cell {
  int lowest;  // of the returns that are not hidden
  int lowest_hidden;
  int top;  // the highest return that is no overhang
  int flat;
};

// The lowest cell of a patch.
struct Sample {
  float x;
  float y;
  float z;
  float range;
  float span;
  int weight;  // 0: there is none
};

struct Plane {
  float slope_x;
  float slope_y;
  float height;     // at the origin
  float roughness;  // the thickness that its own returns need
};

struct Job {
  Cloud cloud;
  Viewpoints viewpoints;
  float max_slope;
  float tilt_step;
  float thickness;
  float flat_span;
  float floor;  // its z, if it is known
  bool floor_is_known;
  u32 ground_label;
  u32 other_label;
  u32 underground_label;

  Point* points;
  int* highest;  // in each direction from each sensor, as an ordered() float
  Cell* cells;
  Sample* voters;      // VOTERS flat patches for each wedge
  Sample* uprights;    // PATCHES for each wedge
  float4* candidates;  // see sweep.cuh
  float* grades;       // the share of max_slope at which a ramp goes on from each cell, or 0
  float* swept;        // each cell's level, after the sweep,
  float* levels;       // after interpolation,
  float* surface;      // and without narrow rises
  float* spreads;      // the mean span of the ground's cells beside each
  float* thicknesses;
  u32* seen;           // for each 32 rings and each sector, a bit for each cell where the ground was seen
  bool* covered;       // for each column, whether an obstacle is just above the ground
  Results results;     // without labels, only the heights are written
};

struct PointCounts {
  int valid;
  int nearby;
  int around_z_axis;
};

struct Counters {
  PointCounts points;
  int underground;
  int rings;      // up to the last that has a point
  u64 best_tilt;  // its score, and in the low bits its number, inverted
  int inliers;    // on the plane that was seen; 0 if none was
  Plane seen;
  bool seen_level;
  int on_floor;  // the voters at the height of the known floor
  bool has_plane;
  Plane plane;  // the one that counts
};

DEVICE int ring_of(const Point& point) { return point.column_ring / COLUMNS; }
DEVICE int cell_of(const Point& point) { return ring_of(point) * SECTORS + point.sector; }
DEVICE int column_of(const Point& point) { return point.column_ring * SECTORS + point.sector; }

DEVICE float height_at(const Plane& plane, float x, float y) {
  return (plane.slope_x * x + plane.slope_y * y) + plane.height;
}

// Clamped first, so that nothing can overflow.
DEVICE float3 levelled(const Cloud& cloud, float3 p) {
  const auto tame = [](float value) { return clamp(value, -FARTHEST, FARTHEST); };
  return rotate(cloud, {tame(p.x), tame(p.y), tame(p.z)});
}

// A floor that is known needs only room for the sensor's noise, near the robot.
DEVICE float thickness_in(int ring, const Job& job, const Plane& plane) {
  if (!job.floor_is_known) return job.thickness;
  const float radius = radius_of(ring), noise = fmaxf(plane.roughness, FLOOR_THICKNESS);
  const float beyond = BEYOND_FLOOR_SLOPE * fmaxf(radius - FLOOR_RADIUS, 0);
  return fminf(job.thickness, noise + FLOOR_THICKNESS_SLOPE * radius + beyond);
}
