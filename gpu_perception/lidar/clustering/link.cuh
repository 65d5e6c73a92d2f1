// Step 2: join each pair of neighbouring cells that has one close pair of points.
#include "lidar/clustering/grid.cuh"

// Half of the 5×5×5 neighbourhood, so that each pair of cells is met once. The nearest come first and get
// a pass of their own: they make most of the links, and the others are then mostly found joined already.
__constant__ signed char NEIGHBOURS[62][3] = {
    { 0, 0, 1}, { 0, 1, 0}, { 1, 0, 0}, { 0, 1,-1}, { 0, 1, 1}, { 1,-1, 0}, { 1, 0,-1},
    { 1, 0, 1}, { 1, 1, 0}, { 1,-1,-1}, { 1,-1, 1}, { 1, 1,-1}, { 1, 1, 1},
    { 0, 0, 2}, { 0, 2, 0}, { 2, 0, 0}, { 0, 1,-2}, { 0, 1, 2}, { 0, 2,-1}, { 0, 2, 1},
    { 1,-2, 0}, { 1, 0,-2}, { 1, 0, 2}, { 1, 2, 0}, { 2,-1, 0}, { 2, 0,-1}, { 2, 0, 1},
    { 2, 1, 0}, { 1,-2,-1}, { 1,-2, 1}, { 1,-1,-2}, { 1,-1, 2}, { 1, 1,-2}, { 1, 1, 2},
    { 1, 2,-1}, { 1, 2, 1}, { 2,-1,-1}, { 2,-1, 1}, { 2, 1,-1}, { 2, 1, 1}, { 0, 2,-2},
    { 0, 2, 2}, { 2,-2, 0}, { 2, 0,-2}, { 2, 0, 2}, { 2, 2, 0}, { 1,-2,-2}, { 1,-2, 2},
    { 1, 2,-2}, { 1, 2, 2}, { 2,-2,-1}, { 2,-2, 1}, { 2,-1,-2}, { 2,-1, 2}, { 2, 1,-2},
    { 2, 1, 2}, { 2, 2,-1}, { 2, 2, 1}, { 2,-2,-2}, { 2,-2, 2}, { 2, 2,-2}, { 2, 2, 2},
};

// A thread that has waited for memory this often leaves the pair of cells to crowded.cuh.
constexpr int MOST_FETCHES = 48;
constexpr int AT_ONCE = 4;  // points that are fetched in one wait

DEVICE int find_neighbour(const Job& job, const Key& key, int neighbour) {
  const signed char* step = NEIGHBOURS[neighbour];
  return find_cell(job, {key.x + step[0], key.y + step[1], key.z + step[2], key.group});
}

// With path halving. Racing writes are harmless: each replaces a parent by one of its ancestors.
DEVICE int find_root(volatile int* parents, int cell) {
  for (int parent = parents[cell]; parent != cell; parent = parents[cell]) {
    const int grandparent = parents[parent];
    if (grandparent != parent) parents[cell] = grandparent;
    cell = grandparent;
  }
  return cell;
}

DEVICE bool joined(const Job& job, int a, int b) {
  return find_root(job.parents, a) == find_root(job.parents, b);
}

// Roots are hooked in one fixed order, so no cycle can form; a scrambled one keeps a chain's tree shallow.
DEVICE void join(const Job& job, int a, int b) {
  for (;;) {
    a = find_root(job.parents, a);
    b = find_root(job.parents, b);
    if (a == b) return;
    const int child = scramble(a) < scramble(b) ? a : b;
    if (atomicCAS(&job.parents[child], child, a + b - child) == child) return;
  }
}

DEVICE bool are_close(const Job& job, float4 a, float4 b) {
  return squared_length(a.x - b.x, a.y - b.y, a.z - b.z) < job.tolerance * job.tolerance;
}

// Rounding is monotonic, so no two points of the boxes come out nearer than the boxes do.
DEVICE bool may_be_close(const Job& job, const Box& a, const Box& b) {
  const auto gap = [&](int axis) {
    const float after = from_ordered(b.low[axis]) - from_ordered(a.high[axis]);
    const float before = from_ordered(a.low[axis]) - from_ordered(b.high[axis]);
    return fmaxf(fmaxf(after, before), 0);
  };
  return squared_length(gap(0), gap(1), gap(2)) < job.tolerance * job.tolerance;
}

enum Verdict { APART, CLOSE, UNDECIDED };

DEVICE Verdict search_for_close_pair(const Job& job, const Cell& a, const Cell& b) {
  const float4 *of_a = job.points + a.start, *of_b = job.points + b.start;
  const int count_a = a.count, count_b = b.count;
  const Box box_b = b.box;
  int fetches_left = MOST_FETCHES;
  for (int i = 0; i < count_a; ++i) {
    if (--fetches_left < 0) return UNDECIDED;
    const float4 p = of_a[i];
    if (!may_be_close(job, box_of(p.x, p.y, p.z), box_b)) continue;
    for (int j = 0; j < count_b; j += AT_ONCE) {
      bool close = false;
      for (int k = 0; k < AT_ONCE; ++k) close |= are_close(job, p, of_b[min(j + k, count_b - 1)]);
      if (close) return CLOSE;
      if (--fetches_left < 0) return UNDECIDED;
    }
  }
  return APART;
}

DEVICE void mark_crowded(const Job& job, Counters& counters, int cell) {
  if (atomicCAS(&job.cells[cell].first_tile, NONE, 0) == NONE) job.crowded[atomicAdd(&counters.crowded, 1)] = cell;
}

// Reads each cell and those neighbours; joins them in the forest, or lists them as crowded.
KERNEL link_cells(const Job& __restrict__ job, Counters& counters, int first_neighbour, int end_neighbour) {
  const int cells = cell_count(counters);
  for (int pair : each_thread(cells * (end_neighbour - first_neighbour))) {
    const int a = pair % cells, neighbour = first_neighbour + pair / cells;
    const int b = find_neighbour(job, job.cells[a].key, neighbour);
    if (b == NONE || job.cells[a].root == job.cells[b].root) continue;
    if (!may_be_close(job, job.cells[a].box, job.cells[b].box)) continue;

    const Verdict verdict = search_for_close_pair(job, job.cells[a], job.cells[b]);
    if (verdict == CLOSE) join(job, job.cells[a].root, job.cells[b].root);
    if (verdict == UNDECIDED) {
      atomicOr(&job.cells[a].undecided, u64(1) << neighbour);
      mark_crowded(job, counters, a);
      mark_crowded(job, counters, b);
    }
  }
}

// Reads the forest; writes each cell's root.
KERNEL flatten(const Job& __restrict__ job, Counters& counters) {
  for (int id : each_thread(cell_count(counters))) job.cells[id].root = find_root(job.parents, id);
}
