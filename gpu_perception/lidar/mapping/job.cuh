// The data that the steps of mapping share. Points are measured from the sensors, along the map's axes.
#include "frames/cloud.cuh"
#include "frames/ego_box.cuh"
#include "frames/sectors.cuh"

constexpr int NONE = -1, EMPTY = 0x7fffffff;

// A direction's ranges, as integers for the atomics.
struct Extent {
  u64 nearest;   // obstacle: see obstacle_key
  int farthest;  // return, ordered()
};

// The z of a ring's returns that are no obstacles, as ordered() floats.
struct Levels {
  int bottom;
  int top;
};

// See drops.py.
struct Drop {
  float safe;
  float crossing;
  float landing;
  float level;
};

// See marks.py.
struct Mark {
  float3 at;
  float height;
  float bottom;
  float top;
  int first_seen;
  int last_seen;
};

// What a voxel's points, and the mark that they replace, give to its first point.
struct Span {
  int bottom;  // ordered(), as the next
  int top;
  int first_seen;
  bool is_airborne;
};

// The marks in a block of cells. The members after the second are of those that have just left.
struct Block {
  int marks;
  int oldest;  // first_seen
  int first_seen;
  int last_seen;
  int bottom;  // ordered(), as the next
  int top;
};

struct Cell {
  int state;
  float level;
};

// See window.py. Its matrices go row by row.
struct Window {
  float to_memory[12];
  float from_memory[12];
  float from_plan[6];
  int scroll[2];
  float3 moved;
  int now;
  bool is_new;
  bool is_kept;
};

// The items of a frame are the cloud's points, the last frame's marks, and the memory's cells.
struct Job {
  Cloud cloud;
  Column labels;
  Column heights;
  Viewpoints viewpoints;
  const float4* open_rays;  // where each ends, and its sensor
  int open_ray_count;
  float3 shift;      // from a point to its place in the map's frame,
  float to_grid[2];  // and to its place from the grid's corner
  float floor;       // NaN if it is not known
  float plane;
  Window window;

  LabelSet ground_labels;
  EgoBox ego_box;
  float low;  // the heights of obstacles
  float high;
  float layers_per_metre;
  float resolution;
  float cells_per_metre;
  int side;
  int block_side;
  int blocks_across;  // with a rim
  float map_range;
  float clear_range;
  int clear_cells;
  float min_drop;
  float edge_depth;
  float mark_width;
  int ray_count;
  int first_ray;                // the one that ends at the first edge
  const float* ray_edges;       // rising pseudo-angles
  const float* ray_directions;  // x of each, and then y
  const float* directions;      // likewise, of the bearings

  Mark* old_marks;
  int old_mark_count;
  const Cell* old_cells;
  Mark* marks;
  Cell* cells;

  int* voxel_of;  // each point's and old mark's, or NONE
  u8* fates;      // each point's and old mark's
  Span* spans;    // each point's
  int* voxels;    // LAYERS grids for the obstacles, and one for the ground; all 0 between frames
  Block* blocks;
  Extent* rays;
  int* remembered;   // each ray's nearest unseen obstacle, ordered()
  Extent* bearings;  // for each sensor, as the next seven
  Levels* rings;
  u32* floor_rings;  // a bit for each
  Drop* found_drops;
  Drop* drops;  // those that are confirmed
  float* free_ranges;
  int* raw_pixels;
  int* pixels;
  bool* is_taken;  // for each cell of the memory, as the next
  bool* has_ground;
  bool* has_obstacle;  // for each cell of the grid
  u64* kept_by_block;

  float* ranges;
  u8* grid;
  float4* rows;  // the obstacle points, and then the ground's
};

struct Counters {
  u64 kept;  // pack_key(obstacle points, ground points)
  int marks;
  int returns;
};

struct Sight {
  int direction;
  float range;
};

DEVICE int cell_count(const Job& job) { return job.side * job.side; }
DEVICE int bearing_count(const Job& job) { return job.viewpoints.count * BEARINGS; }

DEVICE float3 apply(const float* matrix, float3 p) {
  const auto row = [&](const float* r) { return ((r[0] * p.x + r[1] * p.y) + r[2] * p.z) + r[3]; };
  return {row(matrix), row(matrix + 4), row(matrix + 8)};
}

// Of a place from a grid's corner; NONE outside.
DEVICE int cell_at(const Job& job, float x, float y) {
  const float column = floorf(x * job.cells_per_metre), row = floorf(y * job.cells_per_metre);
  return column >= 0 && row >= 0 && column < job.side && row < job.side ? int(row) * job.side + int(column) : NONE;
}

DEVICE int memory_cell(const Job& job, float3 p) {
  const float3 at = apply(job.window.to_memory, p);
  return cell_at(job, at.x, at.y);
}

DEVICE float middle_of(const Job& job, int index) { return (index + 0.5f) * job.resolution; }

// What the last frame left in a cell of this frame's window.
DEVICE Cell old_cell(const Job& job, int cell) {
  const int column = cell % job.side + job.window.scroll[0], row = cell / job.side + job.window.scroll[1];
  if (cell == NONE || job.window.is_new || min(column, row) < 0 || max(column, row) >= job.side) return {UNSEEN, 0};
  const Cell old = job.old_cells[row * job.side + column];
  return {old.state, old.level - job.window.moved.z};
}

// Looking first spares most atomics, which would queue up under a depth camera's crowded points.
template <class T>
DEVICE void lower_to(T& bound, T value) {
  if (value < bound) atomicMin(&bound, value);
}
DEVICE void raise_to(int& bound, int value) {
  if (value > bound) atomicMax(&bound, value);
}

class Point {
 public:
  float3 at;
  float height;
  bool is_return;  // it is valid, and not the robot's own
  bool counts;     // and it is not overhead
  bool is_ground, is_obstacle;

  DEVICE Point(const Job& job, int point) {
    const auto tame = [](float value) { return clamp(value, -FARTHEST, FARTHEST); };
    const float3 given = read_point(job.cloud, point);
    at = rotate(job.cloud, {tame(given.x), tame(given.y), tame(given.z)});
    is_ground = contains(job.ground_labels, read_label(job.labels, point));
    height = job.heights.data ? read_float(job.heights, point) : NOT_A_NUMBER;
    // Without a height, all that is known is that the sensors are above the ground.
    if (isnan(height)) height = is_ground ? 0 : fmaxf(at.z, job.low);
    is_return = is_valid(job.cloud, given) && !contains(job.ego_box, at + job.shift);
    counts = is_return && height <= job.high;
    is_obstacle = !is_ground && height >= job.low;
  }
};
