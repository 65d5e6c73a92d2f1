// The data that the clustering steps share.
#include "frames/cloud.cuh"
#include "frames/ego_box.cuh"

constexpr int NONE = -1;

// Its corners are ordered() floats, so that atomics can grow it.
struct Box {
  int low[3];
  int high[3];
};

// An entry of the hash table. It serves for cells first, and later for counting votes.
struct Slot {
  int owner;  // the point that claimed it; from make_cells on, the cell
  int count;
};

struct Place {
  int cell;  // NONE if the point takes no part; until fill_cells, the cell's slot
  int rank;  // among the cell's points; from label_points on, the cluster
};

struct Key {
  int x;
  int y;
  int z;
  u32 group;  // the label, if labels are kept apart
};

struct Cell {
  Key key;
  Box box;
  int root;   // as of the last step that flattened the forest
  int start;  // of its points in Job::points
  int count;
  int first_point;     // the lowest index; in a root, that of the whole component
  u64 undecided;       // a bit for each neighbour that link_cells gave up on
  int first_tile;      // NONE unless it is crowded
  int component_size;  // in a root
  int cluster;         // in a root; NONE if its size is outside the limits
  int fragment;        // in a root, when whole objects are made
};

// A component, and later all that have joined it; see whole/__init__.py.
struct Fragment {
  int low[18];  // ordered(): the least of its points along each axis, in z, and above the ground
  int high[18];
  int size;  // 0 once it has joined another
  int first_point;
  int cell;    // the root that stands for it
  int joined;  // the fragment that it has joined, or NONE

  float length;  // before anything is parted, as the next
  bool is_structure;
  bool is_chosen;  // in this round of joining, another wants to join it
  int host;        // and it wants to join this one
};

// What a fragment may be, in one round of joining; see joining.py.
struct Part {
  u64 rank;  // the larger has the higher, and of equals the earlier
  float x;
  float y;
  float length;
  float width;
  float top;
  float reach;  // to its guests' centres
  int fragment;
  int mover;
  bool is_tile;
  bool floats;
  bool is_upright;
  bool stands;
  bool is_leg;
  bool is_body;
};

// Where a mover is expected, from the sensor.
struct Zone {
  float x;
  float y;
  float cos;
  float sin;
  float half_length;
  float half_width;
  float top;
};

// Up to 32 points of a crowded cell that lie close together.
struct Tile {
  Box box;
  int cell;
};

struct Cluster {
  double sum[3];
  u64 vote;  // the best pack_key(votes, ~label)
  Box box;   // along its own axes
  float3 origin;  // its first point; sum and box are relative to it
  int size;
  int first_sample;  // in Job::spare_points
  int samples;
  int angle;
  float drop;  // of its box to the ground
  bool parted;
  bool is_structure;
};

// The largest clusters add to one of several partial results, since atomics on one address queue up.
constexpr int LARGEST = 8, STRIPES = WARP;
struct Stripe {
  double sum[3];
  Box box;
  double padding[10];  // to a cache line
};

struct Crop {
  float max_range;  // 0: none
  float heights[2];
  float heights_above_ground[2];
  EgoBox ego_box;
  float shift[3];  // Job's, since most GPUs are slow in double
};

struct Job {
  Cloud cloud;
  Column labels;
  Column heights;  // above the ground; without data unless they are used
  LabelSet skipped;
  double shift[3];  // the translation that follows the cloud's rotation
  Crop crop;
  bool split_by_label;
  bool use_height;
  float cells_per_metre;
  float tolerance;
  int min_points;
  int max_points;
  int slot_count;  // a power of two, over twice the points

  // For whole objects.
  bool whole;
  bool cut_structure;
  bool extend_to_ground;
  float growth_range;  // 0: none
  float join_gap;
  float ego_radius;
  float min_size[2];
  float max_size[2];
  int zone_count;
  int first_component;  // among the fragments
  const Zone* given_zones;  // on the host
  Zone* zones;
  const float* axes;  // cosine and sine of each
  Fragment* fragments;
  Part* parts;
  float4* hosts;           // x, y, reach, and the number of the part
  int* nearest_obstacles;  // the ordered() range in each sector

  const float* directions;  // cosine and sine of each angle
  Slot* slots;
  Place* places;
  Cell* cells;
  int* parents;    // the union-find forest over cells
  float4* points;  // grouped by cell
  float4* spare_points;
  int* crowded;
  Tile* tiles;
  u64* keys;
  Cluster* clusters;
  Stripe* stripes;

  float* sweep;  // x, y and z, each for all points
  int* cluster_of;
  float* table;
};

struct Counters {
  u64 taken;  // pack_key(cells, points)
  int crowded;
  int tiles;
  int clusters;
  int oversized;
  int samples;
  int components;
  int parts[3];  // in each round, as the next
  int hosts[3];
  bool has_parted;
  float shadows[512];
};
static_assert(sizeof(Counters::shadows) == SHADOW_SECTORS * sizeof(float));

DEVICE int cell_count(const Counters& counters) { return key_major(counters.taken); }

DEVICE Box empty_box() {
  const int low = ordered(INF), high = ordered(-INF);
  return {{low, low, low}, {high, high, high}};
}

DEVICE Box box_of(float x, float y, float z) {
  return {{ordered(x), ordered(y), ordered(z)}, {ordered(x), ordered(y), ordered(z)}};
}

DEVICE Box union_of(const WarpSegment& segment, Box box) {
  for (int axis = 0; axis < 3; ++axis) {
    box.low[axis] = segment.least(box.low[axis]);
    box.high[axis] = segment.greatest(box.high[axis]);
  }
  return box;
}

// Looking first spares most atomics, which would queue up on a large cluster's box.
DEVICE void grow(Box& shared, const Box& by) {
  const Box seen = shared;
  for (int axis = 0; axis < 3; ++axis) {
    if (by.low[axis] < seen.low[axis]) atomicMin(&shared.low[axis], by.low[axis]);
    if (by.high[axis] > seen.high[axis]) atomicMax(&shared.high[axis], by.high[axis]);
  }
}

// The slot of the group that `point` belongs to. The first point to arrive stands for the group, so the
// table needs no keys of its own: same_group(other_point) compares with that one.
template <class SameGroup>
DEVICE int claim_slot(const Job& job, u32 hash, int point, SameGroup same_group) {
  for (;; ++hash) {
    const int slot = hash & (job.slot_count - 1);
    const int owner = atomicCAS(&job.slots[slot].owner, NONE, point);
    if (owner == NONE || same_group(owner)) return slot;
  }
}

DEVICE void empty_slots(const Job& job) {
  for (int slot : each_thread(job.slot_count)) job.slots[slot] = {NONE, 0};
}
